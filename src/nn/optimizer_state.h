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
};

void put_optimizer(Archive& archive, const OptimizerState& state);
OptimizerState get_optimizer(const Archive& archive, std::size_t parameter_count);

}  // namespace rollick
