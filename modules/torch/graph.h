#pragma once

#include <span>
#include <vector>

#include "batch.h"
#include "nn/network_spec.h"

namespace rollick::libtorch {

/// A NetworkSpec as LibTorch's operators. A layer's value is [rows, width]; or, for items, entities and cells,
/// [rows, the most in one, width], with padding that masks keep from counting.
class Graph {
 public:
  /// Runs only the layers that `outputs` depend on.
  /// Products are in `precision`, unless they read the observation or give an output. Make it inside a queue's `run`.
  Graph(NetworkSpec spec, const std::vector<std::size_t>& outputs, const Platform& platform,
        const std::string& precision);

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
  Tensor one_hot(std::size_t index, const Tensor& numbers) const;
  Tensor gather(std::size_t index, const Batch& batch, const Tensors& values) const;

  /// [rows, the most in one]: which of the layer's items, entities or cells are there.
  Tensor mask(std::size_t layer, const Batch& batch) const;

  NetworkSpec spec_;
  std::vector<Extent> extents_;
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> first_parameter_;  ///< Of each layer that has any.
  std::vector<std::size_t> order_;
  at::ScalarType low_;
  std::vector<bool> is_exact_;  ///< Of each layer: whether its product is in fp32, without TF32.
  Tensors encodings_;  ///< Of each one_hot layer: where each number's columns start, and whether it is discrete.
};

}  // namespace rollick::libtorch
