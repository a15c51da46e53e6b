#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "core/items.h"
#include "nn/network_spec.h"
#include "nn/sequences.h"

namespace rollick::libtorch {

using at::Tensor;
using Tensors = std::vector<Tensor>;

inline std::int64_t size(std::size_t count) { return static_cast<std::int64_t>(count); }

/// The same memory, which it does not keep alive.
Tensor tensor_over(ConstMatrixView matrix);
Tensor tensor_over(std::span<const float> values);
Tensor indices_of(std::span<const std::uint32_t> indices);

inline Tensor columns_of(const Tensor& tensor, Range range) {
  return tensor.narrow(-1, size(range.first), size(range.count));
}

/// The input of one pass.
struct Batch {
  Batch(const NetworkSpec& spec, Tensor rows, const Items& items);

  Tensor input;
  Tensor item_mask;    ///< [rows, the most items in one]
  Tensor item_places;  ///< Of each item, in that shape made flat.
  Tensor tokens;
  Tensor token_starts;
  Sequences sequences;
};

/// A NetworkSpec as LibTorch's operators. A layer's value is [rows, width]; or, for items, entities and cells,
/// [rows, the most in one, width], with padding that masks keep from counting.
class Graph {
 public:
  /// Runs only the layers that `outputs` depend on.
  Graph(NetworkSpec spec, const std::vector<std::size_t>& outputs);

  const NetworkSpec& spec() const { return spec_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::vector<std::size_t>& order() const { return order_; }
  bool is_by_item(std::size_t layer) const { return extents_[layer].kind == Extent::Kind::items; }

  /// A view of `flat` for each parameter.
  Tensors split(const Tensor& flat) const;

  /// Sums of BatchNorms' statistics over groups of rows, split as the parameters are; and, in the place of each
  /// BatchNorm's bias, the number of groups.
  using Statistics = Tensors;

  /// Fills in `values` for these layers, given those of their inputs.
  void forward(std::span<const std::size_t> layers, const Batch& batch, const Tensors& parameters, Tensors& values,
               const Statistics* statistics = nullptr) const;

 private:
  Tensor value_of(std::size_t index, const Batch& batch, const Tensors& parameters, const Tensors& values) const;
  Tensor batch_norm(std::size_t index, const Tensor& input, const Tensors& parameters,
                    const Statistics* statistics) const;
  Tensor gather(std::size_t index, const Batch& batch, const Tensors& values) const;

  /// [rows, the most in one]: which of the layer's items, entities or cells are there.
  Tensor mask(std::size_t layer, const Batch& batch) const;

  NetworkSpec spec_;
  std::vector<Extent> extents_;
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> first_parameter_;  ///< Of each layer that has any.
  std::vector<std::size_t> order_;
};

}  // namespace rollick::libtorch
