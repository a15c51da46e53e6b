#include "nn/actor_critic.h"

#include <algorithm>
#include <cmath>

#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {

Trunk NetworkOptions::trunk() const {
  return {hidden, residual_blocks,
          static_cast<Activation>(std::ranges::find(activation_words, activation) - activation_words.begin()),
          layer_norm ? std::optional(LayerKind::layer_norm) : std::nullopt};
}

void NetworkOptions::declare_trunk(Options& options) {
  body.declare(options);
  options.add("network.hidden", hidden, {1, 1e6}, "Widths of the hidden layers; [] gives a linear policy.");
  options.add("network.activation", activation, {activation_words.begin() + 1, activation_words.end()},
              "The function after each hidden layer. tanh and relu are the fastest.");

  options.add("network.layer_norm", layer_norm, "LayerNorm before each activation.");
  options.add("network.residual_blocks", residual_blocks, {0, 256},
              "Two-layer residual blocks after the last hidden layer, at its width.");
}

void NetworkOptions::declare(Options& options) {
  declare_trunk(options);
  options.add("network.shared", shared, "Actor and critic share their hidden layers.");
  options.add("network.heads", heads, {1, 1e6},
              "Widths of further hidden layers, which the policy and the value each have to themselves.");
  options.add("network.spatial_value", spatial_value, "The value gathers cells or entities by attention pooling.");
  declare_normalization(options);
  options.add("network.initial_std", initial_std, {1e-6, 1e6},
              "The first standard deviation of continuous actions in a new network, in the env's units. Unset: 1, or "
              "with network.scale_actions a quarter of each range.");
  options.add("network.scale_actions", scale_actions,
              "Learn each bounded continuous action as a number from -1 to 1, which the policy maps to the bounds.");
  options.add(
      "network.squash_actions", squash_actions,
      "With network.scale_actions: bring each number into that range by tanh, as sac does, and not by clipping.");
}

void NetworkOptions::declare_normalization(Options& options) {
  options.add(
      "network.normalize_observations", normalize_observations,
      "Standardise real observations by their running mean and variance, clipped at 10. Bytes are left as they are.");
}

void NetworkOptions::finalize(const Options& options, const EnvSpec& env, const std::string& layout) {
  body.finalize(options, env.observation, layout);
  if (ObservationColumns(env.observation).numbers == 0) normalize_observations = false;
  if (!normalize_observations || !body_for(env).reads_entities()) return;
  if (options.set_by_user("network.normalize_observations"))
    throw InputError("network.normalize_observations would turn padding into entities; scale them in the env instead");
  normalize_observations = false;
}

NetworkSpec actor_critic(const NetworkOptions& options, const EnvSpec& env, std::size_t seats) {
  constexpr float policy_gain = 0.01F;  // The first policy is near uniform.
  NetworkSpec spec;
  const auto add_output = [&spec](const Layer& layer) { spec.outputs.push_back({layer.name, spec.add(layer)}); };
  const std::size_t logits = choice_count(env.actions);
  const std::size_t reals = env.actions.low.size();
  spec.add({LayerKind::input, "observation", {}, observation_size(env.observation)});
  const Body body = options.body_for(env);
  const std::size_t observation = body.is_recurrent() ? add_slice(spec, {0, spec.layers[0].width}) : 0;
  const Trunk trunk = options.trunk();
  const Trunk head{options.heads, 0, trunk.activation, trunk.norm};
  const std::string actor_name = options.shared ? "trunk" : "actor";
  std::vector<std::size_t> imported;  // Such an actor and critic share just what they did where they came from.
  if (const std::optional<ImportedGraph>& graph = body.graph(); graph && graph->has_critic())
    imported = graph->add_to(spec, actor_name, observation, {ImportedGraph::Part::actor, ImportedGraph::Part::critic});
  const Body::Ends ends = imported.empty() ? body.add_to(spec, actor_name, observation) : Body::Ends{imported[0]};
  if (options.spatial_value && (ends.set == 0 || (options.shared && body.is_recurrent())))
    throw InputError(
        "network.spatial_value needs a network over a grid or entities (not several images), and cannot share a GRU");
  const std::size_t actor = trunk.add_to(spec, actor_name, ends.last);
  const std::size_t features = head.add_to(spec, "policy_head", actor);
  add_output({LayerKind::dense, "policy", {features}, logits > 0 ? logits : reals, Activation::none, policy_gain});
  if (logits > 0 && reals > 0) add_output({LayerKind::dense, "mean", {features}, reals, Activation::none, policy_gain});
  if (reals > 0) {
    const auto log_std = static_cast<float>(std::log(options.initial_std.value_or(options.scale_actions ? 0.5 : 1)));
    add_output({LayerKind::constant, "log_std", {}, reals, Activation::none, log_std});
  }
  std::size_t critic = actor;
  if (!imported.empty()) {
    critic = trunk.add_to(spec, "critic", imported[1]);
  } else if (!options.shared) {
    critic =
        trunk.add_to(spec, "critic",
                     body.empty() ? ends.last : body.add_to(spec, "critic", observation, options.spatial_value).last);
  } else if (options.spatial_value) {
    critic = trunk.add_to(spec, "critic", body.attend_to(spec, "critic.gathered", ends.set, observation));
  }
  const std::size_t last = head.add_to(spec, "value_head", critic);
  add_output(seats == 0 ? Layer{LayerKind::dense, "value", {last}, 1, Activation::none, 1}
                        : Layer{LayerKind::dense, "value", {last}, seats, Activation::tanh, branch_gain});
  const std::vector<std::size_t> recurrent = spec.recurrent_layers();
  for (std::size_t i = 0; i < recurrent.size(); ++i) spec.outputs.push_back({spec.state_outputs()[i], recurrent[i]});
  if (body.is_recurrent()) ++spec.layers[0].width;
  spec.check();
  return spec;
}

NetworkSpec item_scorer(const NetworkOptions& options, const EnvSpec& env, std::size_t tokens) {
  if (!options.body.listed().empty() || !options.body.graph.empty() || options.spatial_value)
    throw InputError(
        "an env that lists its actions at each step has a network of its own, so it takes no other architecture or "
        "layers");
  if (options.hidden.empty())
    throw InputError("the first of network.hidden is the width of an embedding, so it cannot be empty");
  NetworkSpec spec;
  spec.add({LayerKind::input, "observation", {}, observation_size(env.observation)});
  const Trunk whole = options.trunk();
  Trunk trunk = whole;
  trunk.hidden.erase(trunk.hidden.begin());
  if (trunk.hidden.empty() && trunk.residual_blocks > 0)
    throw InputError("here network.residual_blocks needs two or more of network.hidden");
  const std::size_t width = options.hidden.back();
  const std::size_t bags = spec.add({.kind = LayerKind::bag,
                                     .name = "tokens",
                                     .width = options.hidden[0],
                                     .activation = whole.activation,
                                     .initial = 0.3F,
                                     .rows = tokens});
  const std::size_t items = trunk.add_to(spec, "items", bags);
  const std::size_t pooled = spec.add({LayerKind::pool, "pool", {items}, width});
  const std::size_t observed =
      spec.add({LayerKind::dense, "observed", {add_encoding(spec, 0, env.observation)}, width, Activation::none, 1});
  const std::size_t context =
      Trunk{{width}, 0, whole.activation, whole.norm}.add_to(spec, "situation", pooled, observed);
  const Trunk head{options.heads, 0, whole.activation, whole.norm};
  const std::size_t wanted = spec.add(
      {LayerKind::dense, "wanted", {head.add_to(spec, "policy_head", context)}, width, Activation::none, 0.01F});
  spec.outputs.push_back({"policy", spec.add({LayerKind::score, "policy", {items, wanted}, 1})});
  spec.outputs.push_back(
      {"value",
       spec.add(
           {LayerKind::dense, "value", {head.add_to(spec, "value_head", context)}, 1, Activation::none, branch_gain})});
  spec.check();
  return spec;
}

}  // namespace rollick
