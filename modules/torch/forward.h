#pragma once

#include "graph.h"

namespace rollick::libtorch {

/// A network's forward pass to some outputs. Make it and call it inside a queue's `run`.
class Forward {
 public:
  struct Results {
    Tensor by_row;  ///< The outputs side by side, except `scores`.
    Tensor scores;  ///< The output that has a number for each item.
  };

  /// It reads the parameters `flat` in place, on the device; if that is undefined, it has zeros of its own. The network
  /// has no BatchNorm.
  Forward(const NetworkSpec& spec, const Tensor& flat, const std::vector<std::string>& outputs,
          const Platform& platform, const ComputeOptions& options);

  const Tensor& flat() const { return flat_; }

  /// Whether these rows have items or sequences, which the host must describe.
  bool is_ragged(ConstMatrixView inputs);

  /// `items` is null unless the last call of `is_ragged` returned true.
  Results operator()(const Tensor& inputs, const Items* items = nullptr) const;

 private:
  const Platform& platform_;
  std::vector<std::size_t> layers_;
  Graph graph_;
  Tensor flat_;
  Tensors parameters_;
  Sequences sequences_;
};

}  // namespace rollick::libtorch
