#include "policy/world_model.h"

#include <algorithm>
#include <cmath>

#include "rollick/error.h"

namespace rollick {

std::vector<std::pair<std::string, std::size_t>> WorldModel::Shape::outputs() const {
  std::vector<std::pair<std::string, std::size_t>> all{
      {"latent", latent}, {"policy", moves}, {"value", seats * bins}, {"turn", no_turn() + 1}};
  if (outcomes > 0) all.emplace_back("chance", outcomes);
  if (rewards) all.emplace_back("reward", bins);
  return all;
}

void WorldModel::check(const NetworkSpec& first) const {
  bool fits = shape.seats >= 1 && shape.seats <= 64 && shape.bins >= 2 && shape.bins <= max_layer_width &&
              shape.limit > 0 && std::isfinite(shape.limit) && shape.discount >= 0 && shape.discount <= 1 &&
              !first.is_table() && !dynamics.spec.is_table() && dynamics.spec.layers[0].width == shape.step_width();
  std::size_t index = 0;
  for (const auto& [name, width] : shape.outputs()) {
    fits = fits && dynamics.spec.layers[dynamics.spec.output(name)].width == width;
    if (index++ < Shape::root_outputs) fits = fits && first.layers[first.output(name)].width == width;
  }
  const auto encodes = [](const Layer& layer) { return layer.kind == LayerKind::one_hot; };
  if (!fits || std::any_of(dynamics.spec.layers.begin(), dynamics.spec.layers.end(), encodes))
    throw InputError("its model does not fit its networks");
}

}  // namespace rollick
