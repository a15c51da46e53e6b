#include "nn/support.h"

#include <algorithm>
#include <cmath>

#include "kernels/softmax.h"

namespace rollick {
namespace {

constexpr double linear_part = 0.001;

float squash(double x) {
  return static_cast<float>(std::copysign(std::sqrt(std::abs(x) + 1) - 1, x) + linear_part * x);
}

float unsquash(double y) {
  const double root = (std::sqrt(1 + 4 * linear_part * (std::abs(y) + 1 + linear_part)) - 1) / (2 * linear_part);
  return static_cast<float>(std::copysign(root * root - 1, y));
}

}  // namespace

Support::Support(std::size_t bins, float limit, bool squashed) : squashed_(squashed), points_(1, bins) {
  const float end = squashed ? squash(limit) : limit;
  for (std::size_t i = 0; i < bins; ++i)
    points_[0][i] = end * (2 * static_cast<float>(i) / static_cast<float>(bins - 1) - 1);
}

void Support::write(float value, float* bins) const {
  const std::size_t last = points_.columns() - 1;
  const float share = std::clamp((squashed_ ? squash(value) : value) / points_[0][last], -1.0F, 1.0F);
  const float place = (share + 1) / 2 * static_cast<float>(last);
  const std::size_t below = std::min(static_cast<std::size_t>(place), last - 1);
  bins[below + 1] = place - static_cast<float>(below);
  bins[below] = 1 - bins[below + 1];
}

float Support::read(const float* logits) const {
  const float mean = kernels::softmax_mean({logits, points_.columns()}, points_[0]);
  return squashed_ ? unsquash(mean) : mean;
}

}  // namespace rollick
