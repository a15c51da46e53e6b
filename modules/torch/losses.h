#pragma once

#include "graph.h"
#include "nn/backend.h"

namespace rollick::libtorch {

inline constexpr std::int64_t setting_count = sizeof(kernels::LossSettings) / sizeof(float);
inline constexpr std::int64_t sum_count = sizeof(LossSums) / sizeof(double);

/// Where a loss finds its numbers. None comes from the host, so the loss never waits for the device and can be
/// captured.
struct LossInputs {
  const Platform& platform;
  const Tensor& rows;  ///< Of the dataset.
  const Batch& batch;
  const Tensors& values;  ///< Of the layers.
  Tensor settings;        ///< The LossSettings. The Loss's own copy says only whether a value is clipped.
  Tensor sums;            ///< The LossSums, as floats, which the loss adds to.
  Tensor counted;         ///< 1 for each row, and 0 for padding. Undefined if there is no padding.
};

/// The loss's weighted sum over the rows, or a number with the same gradient, for autograd.
Tensor objective(const Loss& loss, const LossInputs& inputs);

}  // namespace rollick::libtorch
