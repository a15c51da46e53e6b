#include "nn/actor_critic.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr float hidden_gain = std::numbers::sqrt2_v<float>;
constexpr float policy_gain = 0.01F;  // The first policy is near uniform,
constexpr float branch_gain = 0.1F;   // and each residual block near the identity.

std::size_t add_trunk(NetworkSpec& spec, const NetworkOptions& options, const std::string& name,
                      std::size_t input_layer) {
  const Activation activation = options.activation == "relu" ? Activation::relu : Activation::tanh;
  const auto add_hidden = [&](const std::string& layer, std::size_t input, std::size_t width) {
    if (!options.layer_norm) return spec.add({LayerKind::dense, layer, {input}, width, activation, hidden_gain});
    const std::size_t dense = spec.add({LayerKind::dense, layer, {input}, width, Activation::none, hidden_gain});
    return spec.add({LayerKind::layer_norm, layer + ".norm", {dense}, width, activation});
  };
  std::size_t last = input_layer;
  for (std::size_t i = 0; i < options.hidden.size(); ++i)
    last = add_hidden(fmt::format("{}.{}", name, i), last, options.hidden[i]);
  for (std::size_t i = 0; i < options.residual_blocks; ++i) {
    const std::string block = fmt::format("{}.block{}", name, i);
    const std::size_t width = options.hidden.back();
    const std::size_t inner = add_hidden(block + ".0", last, width);
    const std::size_t branch =
        spec.add({LayerKind::dense, block + ".1", {inner}, width, Activation::none, branch_gain});
    last = spec.add({LayerKind::add, block, {last, branch}, width});
  }
  return last;
}

}  // namespace

void NetworkOptions::declare(Options& options) {
  options.add("network.hidden", hidden, {1, 1e6}, "Widths of the hidden layers; [] gives a linear policy.");
  options.add("network.activation", activation, {"tanh", "relu"}, "The function after each hidden layer.");
  options.add("network.shared", shared, "Actor and critic share their hidden layers.");
  options.add("network.layer_norm", layer_norm, "LayerNorm before each activation.");
  options.add("network.residual_blocks", residual_blocks, {0, 256},
              "Two-layer residual blocks after the last hidden layer, at its width.");
  options.add("network.heads", heads, {1, 1e6},
              "Widths of further hidden layers, which the policy and the value each have to themselves.");
  options.add("network.normalize_observations", normalize_observations,
              "Standardise real observations by their running mean and variance, clipped at 10.");
  options.add("network.initial_std", initial_std, {1e-6, 1e6},
              "The first standard deviation of continuous actions in a new network.");
}

NetworkSpec actor_critic(const NetworkOptions& options, const EnvSpec& env, std::size_t seats) {
  if (options.residual_blocks > 0 && options.hidden.empty()) {
    throw InputError("network.residual_blocks takes its width from network.hidden, which is empty");
  }
  NetworkSpec spec;
  const auto add_output = [&spec](const Layer& layer) { spec.outputs.push_back({layer.name, spec.add(layer)}); };
  const std::size_t width = policy_width(env.actions);
  spec.add({LayerKind::input, "observation", {}, observation_size(env.observation)});
  std::size_t input = 0;
  if (const std::vector<std::size_t> categories = category_counts(env.observation);
      has_discrete_field(env.observation)) {
    input = spec.add({.kind = LayerKind::one_hot,
                      .name = "encoded",
                      .inputs = {0},
                      .width = encoded_width(categories),
                      .categories = categories});
  }
  NetworkOptions head = options;
  head.hidden = options.heads;
  head.residual_blocks = 0;
  const std::size_t actor = add_trunk(spec, options, options.shared ? "trunk" : "actor", input);
  add_output({LayerKind::dense,
              "policy",
              {add_trunk(spec, head, "policy_head", actor)},
              width,
              Activation::none,
              policy_gain});
  if (env.actions.kind == ActionSpace::Kind::box) {
    add_output({LayerKind::constant,
                "log_std",
                {},
                width,
                Activation::none,
                static_cast<float>(std::log(options.initial_std))});
  }
  const std::size_t critic = options.shared ? actor : add_trunk(spec, options, "critic", input);
  const std::size_t last = add_trunk(spec, head, "value_head", critic);
  add_output(seats == 0 ? Layer{LayerKind::dense, "value", {last}, 1, Activation::none, 1}
                        : Layer{LayerKind::dense, "value", {last}, seats, Activation::tanh, branch_gain});
  spec.check();
  return spec;
}

}  // namespace rollick
