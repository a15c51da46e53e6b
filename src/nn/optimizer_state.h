#pragma once

#include <cstdint>
#include <vector>

namespace rollick {

class Archive;

/// Everything that learning changes, each array in the spec's flat order.
struct OptimizerState {
  std::vector<float> parameters;
  std::vector<float> first_moments;
  std::vector<float> second_moments;
  std::int64_t steps = 0;
  double loss_scale = 0;  ///< Of training in fp16; otherwise 0.
  double good_steps = 0;  ///< Steps since the loss scale changed.
};

/// The norm of a gradient, given its sum of squares, after so many steps. Throws Error if it is not finite.
double finite_norm(double squares, std::int64_t steps);

/// How far step number `steps` moves BatchNorm's running statistics towards its own.
float statistics_share(std::int64_t steps);
inline constexpr float least_statistics_share = 0.05F;

void put_optimizer(Archive& archive, const OptimizerState& state);
OptimizerState get_optimizer(const Archive& archive, std::size_t parameter_count);

}  // namespace rollick
