#pragma once

#include <functional>

#include "graph.h"

namespace rollick::libtorch {

/// One number, from the values of the network's outputs.
using Objective = std::function<Tensor(const Tensors& values)>;

struct Pass {
  const Graph& graph;
  const Batch& batch;
  const Tensors& parameters;  ///< Leaves, whose gradients are added to.
  const Graph::Statistics* statistics;
};

void backward(const Pass& pass, const Objective& objective);

/// The same gradient from two forward passes. The layers are cut into about as many runs as each has layers; only what
/// passes between runs is kept, and each run is worked out again for its own backward pass.
void backward_recomputing(const Pass& pass, const Objective& objective);

}  // namespace rollick::libtorch
