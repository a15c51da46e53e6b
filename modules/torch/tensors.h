#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"

namespace rollick::libtorch {

using at::Tensor;
using Tensors = std::vector<Tensor>;

inline std::int64_t size(std::size_t count) { return static_cast<std::int64_t>(count); }

/// A tensor over the same memory, which the tensor does not keep alive.
Tensor tensor_over(ConstMatrixView matrix);
Tensor tensor_over(std::span<const float> values);
Tensor tensor_over(View<const std::int8_t> bytes);

/// The reverse, for floats with two axes.
inline MatrixView view_of(const Tensor& matrix) {
  return {matrix.data_ptr<float>(), static_cast<std::size_t>(matrix.size(0)), static_cast<std::size_t>(matrix.size(1)),
          static_cast<std::size_t>(matrix.stride(0))};
}

inline Tensor full(const Tensor& tensor) { return tensor.to(at::kFloat); }

inline Tensor columns_of(const Tensor& tensor, Range range) {
  return tensor.narrow(-1, size(range.first), size(range.count));
}
inline Tensor rows_of(const Tensor& tensor, Range range) {
  return tensor.narrow(0, size(range.first), size(range.count));
}

}  // namespace rollick::libtorch
