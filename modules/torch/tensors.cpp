#include "tensors.h"

#include <ATen/ops/from_blob.h>

namespace rollick::libtorch {
namespace {

template <typename T>
Tensor over(View<const T> matrix, at::ScalarType type) {
  return at::from_blob(const_cast<T*>(matrix.data), {size(matrix.rows), size(matrix.columns)}, {size(matrix.stride), 1},
                       type);
}

}  // namespace

Tensor tensor_over(ConstMatrixView matrix) { return over(matrix, at::kFloat); }
Tensor tensor_over(View<const std::int8_t> bytes) { return over(bytes, at::kChar); }
Tensor tensor_over(std::span<const float> values) {
  return over<float>({values.data(), 1, values.size(), values.size()}, at::kFloat)[0];
}

}  // namespace rollick::libtorch
