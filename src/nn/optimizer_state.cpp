#include "nn/optimizer_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/archive.h"

namespace rollick {

double finite_norm(double squares, std::int64_t steps) {
  const double norm = std::sqrt(squares);
  if (std::isfinite(norm)) return norm;
  throw Error(fmt::format("the gradient's norm is {} in update {}; try a lower learning rate or smaller rewards",
                          std::abs(norm), steps + 1));
}

float statistics_share(std::int64_t steps) { return std::max(least_statistics_share, 1 / static_cast<float>(steps)); }

void put_optimizer(Archive& archive, const OptimizerState& state) {
  archive.put("parameters", state.parameters);
  archive.put("adam.first_moments", state.first_moments);
  archive.put("adam.second_moments", state.second_moments);
  archive.put_value("adam.steps", state.steps);
  if (state.loss_scale > 0) archive.put("adam.loss_scaling", std::array{state.loss_scale, state.good_steps});
}

OptimizerState get_optimizer(const Archive& archive, std::size_t parameter_count) {
  const auto array = [&](const char* name) {
    std::vector<float> values(parameter_count);
    archive.get(name, values);
    return values;
  };
  std::array<double, 2> scaling{};
  if (archive.has("adam.loss_scaling")) archive.get("adam.loss_scaling", scaling);
  return {array("parameters"),
          array("adam.first_moments"),
          array("adam.second_moments"),
          archive.value<std::int64_t>("adam.steps"),
          scaling[0],
          scaling[1]};
}

}  // namespace rollick
