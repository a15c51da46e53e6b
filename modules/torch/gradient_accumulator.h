#pragma once

#include <ATen/ops/zeros.h>

#include "graph.h"
#include "losses.h"

namespace rollick::libtorch {

/// The gradient, statistics and loss sums of some rows, in one tensor of a whole number of vectors.
struct GradientAccumulator {
  GradientAccumulator(const NetworkSpec& spec, const Platform& platform) {
    const std::int64_t count = size(spec.parameter_count());
    const std::int64_t kept = spec.has_batch_norm() ? count : 0;
    const std::int64_t summed = most_losses(spec) * sum_count + 1;
    all = at::zeros({size(padded(static_cast<std::size_t>(count + kept + summed)))}, platform.floats());
    gradient = all.narrow(0, 0, count);
    statistics = all.narrow(0, count, kept);
    measures = all.narrow(0, count + kept, summed);
    sums = measures.narrow(0, 1, summed - 1).view({-1, sum_count});
  }

  static std::int64_t most_losses(const NetworkSpec& spec) { return 2 * size(spec.layers.size()); }

  Tensor all;
  Tensor gradient;
  Tensor statistics;  ///< Of BatchNorm, laid out as the parameters are.
  Tensor measures;    ///< The number of rows, followed by `sums`.
  Tensor sums;        ///< [losses, LossSums].
};

}  // namespace rollick::libtorch
