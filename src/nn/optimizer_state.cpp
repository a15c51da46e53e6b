#include "nn/optimizer_state.h"

#include "core/archive.h"

namespace rollick {

void put_optimizer(Archive& archive, const OptimizerState& state) {
  archive.put("parameters", state.parameters);
  archive.put("adam.first_moments", state.first_moments);
  archive.put("adam.second_moments", state.second_moments);
  archive.put_value("adam.steps", state.steps);
}

OptimizerState get_optimizer(const Archive& archive, std::size_t parameter_count) {
  const auto array = [&](const char* name) {
    std::vector<float> values(parameter_count);
    archive.get(name, values);
    return values;
  };
  return {array("parameters"), array("adam.first_moments"), array("adam.second_moments"),
          archive.value<std::int64_t>("adam.steps")};
}

}  // namespace rollick
