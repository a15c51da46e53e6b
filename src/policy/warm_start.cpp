#include "policy/warm_start.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "nn/imported_graph.h"
#include "policy/actor.h"
#include "rollick/error.h"

namespace rollick {
namespace {

std::vector<std::string> likeliest_outputs(const Policy& policy) {
  std::vector<std::string> names = Actor::outputs_for(policy.spaces.actions);
  std::erase(names, "log_std");
  return names;
}

auto actor_layers(const NetworkSpec& network, const std::vector<std::string>& outputs) {
  std::vector<std::tuple<LayerKind, std::string, std::size_t, Activation>> layers;
  for (const std::size_t index : network.layers_behind(network.output_layers(outputs))) {
    const Layer& layer = network.layers[index];
    if (layer.kind != LayerKind::slice) layers.emplace_back(layer.kind, layer.name, layer.width, layer.activation);
  }
  return layers;
}

}  // namespace

bool has_plain_actor(const Policy& policy) {
  return !policy.network.is_table() && !policy.model && policy.algorithm != "alphazero" && policy.role.empty();
}

void check_same_actor(const Policy& policy, const NetworkSpec& network, bool normalized, const std::string& source) {
  const std::vector<std::string> outputs = likeliest_outputs(policy);
  if (actor_layers(policy.network, outputs) == actor_layers(network, outputs) &&
      policy.normalizer.enabled() == normalized)
    return;
  throw InputError(fmt::format(
      "{} acts through other layers than this run's network; leave out the network.* options, or clone it first",
      source));
}

void take_actor(const Policy& policy, Network& network) {
  std::vector<std::string> outputs = likeliest_outputs(policy);
  const auto is_constant = [](const NetworkSpec& spec) {
    return spec.layers[spec.output("log_std")].kind == LayerKind::constant;
  };
  if (!policy.spaces.actions.low.empty() && (is_constant(policy.network) || !is_constant(network.spec)))
    outputs.emplace_back("log_std");
  Network actor{policy.network.part_behind(outputs, policy.network.layers[0].width)};
  actor.share_from(policy.network, policy.parameters);
  network.share_from(actor.spec, actor.parameters);
  const std::vector<Parameter> offered = policy.network.parameters();
  for (const Parameter& own : network.spec.parameters()) {
    const std::string_view name = name_in_graph(own.name);
    const auto found = std::ranges::find(offered, name, [](const Parameter& each) { return name_in_graph(each.name); });
    if (!name.empty() && found != offered.end() && found->range().count == own.range().count)
      std::copy_n(&policy.parameters[found->offset], own.range().count, &network.parameters[own.offset]);
  }
}

}  // namespace rollick
