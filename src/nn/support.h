#pragma once

#include <span>

#include "core/matrix.h"

namespace rollick {

/// Numbers from -`limit` to `limit` as distributions over evenly spaced bins.
class Support {
 public:
  /// With `squashed`, the bins are evenly spaced in sign(x) (sqrt(|x| + 1) - 1) + x / 1000, which suits any scale.
  Support(std::size_t bins, float limit, bool squashed);

  /// Shares `value`, or the nearer limit, between the two nearest of `bins`, which start at zero.
  void write(float value, float* bins) const;

  /// The value that a logit for each bin stands for. `logits` needs a Matrix's slack.
  float read(const float* logits) const;

 private:
  bool squashed_;
  Matrix points_;
};

}  // namespace rollick
