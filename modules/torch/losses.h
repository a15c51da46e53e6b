#pragma once

#include "graph.h"
#include "nn/backend.h"

namespace rollick::libtorch {

/// The loss's weighted sum over the rows, for autograd. `rows` are the dataset's, and `values` the layers'.
Tensor objective(const Loss& loss, const Tensor& rows, const Batch& batch, const Tensors& values, LossSums& sums);

}  // namespace rollick::libtorch
