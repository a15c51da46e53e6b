#include "learn/muzero/networks.h"

#include <fmt/format.h>

#include <utility>

#include "core/spaces.h"
#include "search/planner.h"

namespace rollick {
namespace {

/// Adds MuZero's parts to a graph.
class NetworkBuilder {
 public:
  /// Layer indices. Those after the first three are 0 at a root, and where the model has no such output.
  struct State {
    std::size_t latent = 0;
    std::size_t policy = 0;
    std::size_t value = 0;
    std::size_t turn = 0;
    std::size_t chance = 0;
    std::size_t reward = 0;
  };

  NetworkBuilder(NetworkSpec& spec, std::size_t inputs, const MuZeroOptions& options, const MuZeroNetworks& networks)
      : spec_(spec),
        body_(options.network.body_for(networks.spaces)),
        trunk_(options.trunk()),
        linear_dynamics_(options.linear_dynamics),
        shape_(networks.shape),
        fields_(networks.spaces.observation) {
    spec.add({LayerKind::input, "observation", {}, inputs});
  }

  std::size_t slice(Range columns) { return add_slice(spec_, columns); }

  std::size_t latent_of(std::size_t observation) {
    const std::size_t hidden =
        trunk_.add_to(spec_, "representation", body_.add_to(spec_, "representation", observation).last);
    return bounded(dense("representation.latent", hidden, shape_.latent, 1));
  }

  State represent(std::size_t observation) { return predict(latent_of(observation), false); }

  /// `code` counts only with learned codes.
  State step(std::size_t latent, std::size_t event, std::size_t code) {
    const std::size_t width = trunk_.hidden[0];
    std::size_t event_embedding = embedding("dynamics.event", event, width, 0.5F);
    if (shape_.learned_codes)
      event_embedding = spec_.add(
          {LayerKind::add, "dynamics.coded", {event_embedding, dense("dynamics.code", code, width, 4)}, width});
    const std::size_t hidden = trunk_.add_to(spec_, "dynamics", latent, event_embedding);
    // What an event does in any state goes straight to the latent, which leaves the hidden layers for the rest.
    const std::size_t change = spec_.add({LayerKind::add,
                                          "dynamics.shifted",
                                          {dense("dynamics.change", hidden, shape_.latent, branch_gain),
                                           embedding("dynamics.shift", event, shape_.latent, 0)},
                                          shape_.latent});
    // Where each move turns the board to the other side, a linear map does that better than the hidden layers can.
    const std::size_t kept = linear_dynamics_ ? dense("dynamics.linear", latent, shape_.latent, 1) : latent;
    State state = predict(bounded(spec_.add({LayerKind::add, "dynamics.latent", {kept, change}, shape_.latent})), true);
    state.turn = dense("turn", hidden, shape_.no_turn() + 1, head_gain);
    if (shape_.rewards) state.reward = dense("reward", hidden, shape_.bins, head_gain);
    return state;
  }

  /// Returns a logit for each code.
  std::size_t encode(Range transition) {
    const std::size_t size = observation_size(fields_);
    const std::size_t ending =
        dense("encoder.ending", slice({transition.first + size, transition.count - size}), trunk_.hidden[0], 4);
    Trunk plain = trunk_;
    plain.norm.reset();  // Most rows of a group have no transition.
    return dense("encoder.codes",
                 plain.add_to(spec_, "encoder", add_encoding(spec_, slice({transition.first, size}), fields_), ending),
                 shape_.outcomes, 1);
  }

  void name_outputs(const State& state, const std::string& suffix = {}) {
    for (const auto& [name, layer] : {std::pair{"latent", state.latent},
                                      {"policy", state.policy},
                                      {"value", state.value},
                                      {"turn", state.turn},
                                      {"chance", state.chance},
                                      {"reward", state.reward}}) {
      if (layer > 0) spec_.outputs.push_back({name + suffix, layer});
    }
  }

 private:
  static constexpr float head_gain = 0.01F;  // Every distribution starts near uniform.

  std::size_t dense(const char* name, std::size_t input, std::size_t width, float gain) {
    return spec_.add({LayerKind::dense, name, {input}, width, Activation::none, gain});
  }

  std::size_t embedding(const char* name, std::size_t event, std::size_t width, float deviation) {
    return spec_.add({.kind = LayerKind::embedding,
                      .name = name,
                      .inputs = {event},
                      .width = width,
                      .initial = deviation,
                      .rows = shape_.events()});
  }

  /// A latent keeps its scale however deep the search goes.
  std::size_t bounded(std::size_t layer) {
    if (trunk_.norm == LayerKind::layer_norm)
      return spec_.add({LayerKind::layer_norm, "latent.norm", {layer}, shape_.latent});
    spec_.layers[layer].activation = Activation::tanh;
    return layer;
  }

  // Below the root, the policy must also tell which moves are legal. The root's has a mask, and a layer of its own:
  // each search starts from its logits, so doubts about legality would compound there from one search to the next.
  State predict(std::size_t latent, bool imagined) {
    const std::size_t hidden = trunk_.add_to(spec_, "prediction", latent);
    State state{latent, dense(imagined ? "imagined_policy" : "policy", hidden, shape_.moves, head_gain),
                dense("value", hidden, shape_.seats * shape_.bins, head_gain)};
    if (imagined && shape_.outcomes > 0) state.chance = dense("chance", hidden, shape_.outcomes, head_gain);
    return state;
  }

  NetworkSpec& spec_;
  Body body_;
  Trunk trunk_;
  bool linear_dynamics_;
  const WorldModel::Shape& shape_;
  const std::vector<Field>& fields_;
};

void unroll(const MuZeroOptions& options, MuZeroNetworks& networks) {
  const WorldModel::Shape& shape = networks.shape;
  const UnrollColumns& columns = networks.columns;
  NetworkSpec& spec = networks.unrolled;
  const auto add_loss = [&](std::string_view name, std::size_t layer, Range target, double weight = 1,
                            std::size_t target_layer = 0) {
    if (layer == 0) return;
    const auto each = static_cast<float>(weight / static_cast<double>(columns.stages.size()));
    networks.losses.push_back({.kind = Loss::Kind::cross_entropy,
                               .outputs = {layer},
                               .target = target,
                               .settings = {each * options.row_weight()},
                               .target_layer = target_layer});
    networks.loss_names.push_back(name);
  };
  NetworkBuilder builder(spec, columns.inputs, options, networks);
  NetworkBuilder::State state = builder.represent(builder.slice(columns.observation));
  std::size_t code = shape.learned_codes ? builder.slice(columns.no_code) : 0;
  for (std::size_t k = 0; k < columns.stages.size(); ++k) {
    const UnrollColumns::Stage& stage = columns.stages[k];
    if (k > 0) state = builder.step(state.latent, builder.slice({stage.event, 1}), code);
    builder.name_outputs(state, fmt::format(".{}", k));
    if (k > 0 && shape.learned_codes) {
      const std::size_t logits = builder.encode(stage.transition);
      code = spec.add({LayerKind::code, "code", {logits, builder.slice({stage.has_transition, 1})}, shape.outcomes});
      spec.outputs.push_back({fmt::format("code.{}", k), code});
      spec.outputs.push_back({fmt::format("codes.{}", k), logits});
      add_loss("train/commitment_loss", logits, {}, options.commitment_weight, code);
    }
    add_loss("train/policy_loss", state.policy, stage.policy);
    if (k == 0) networks.losses.back().mask = columns.mask;
    add_loss("train/value_loss", state.value, stage.value, options.value_weight / static_cast<double>(shape.seats));
    networks.losses.back().choices.assign(shape.seats, static_cast<int>(shape.bins));
    add_loss("train/turn_loss", state.turn, stage.turn);
    add_loss("train/chance_loss", state.chance, stage.chance, 1, code);
    add_loss("train/reward_loss", state.reward, stage.reward);
    const auto add_consistency_loss = [&](std::string_view name, std::size_t layer, std::size_t target, double weight) {
      add_loss(name, layer, {}, weight, target);
      networks.losses.back().kind = Loss::Kind::squared_error;
      networks.losses.back().mask = {stage.has_observation, 1};
      spec.outputs.push_back({fmt::format("{}.{}", name, k), layer});
      spec.outputs.push_back({fmt::format("{}.{}.target", name, k), target});
    };
    if (stage.observation.count == 0) continue;
    const std::size_t seen = builder.slice(stage.observation);
    if (k > 0 && options.latent_weight > 0)
      add_consistency_loss("train/latent_loss", state.latent, builder.latent_of(seen), options.latent_weight);
    if (options.observation_weight == 0) continue;
    const std::vector<Field>& fields = networks.spaces.observation;
    const std::size_t target = ObservationColumns(fields).bytes > 0 ? add_encoding(spec, seen, fields) : seen;
    add_consistency_loss(
        "train/observation_loss",
        spec.add(
            {LayerKind::dense, "decoder", {state.latent}, spec.layers[target].width, Activation::none, branch_gain}),
        target, options.observation_weight);
  }
}

}  // namespace

UnrollColumns::UnrollColumns(const WorldModel::Shape& shape, std::size_t observation_size, const MuZeroOptions& options)
    : stages(options.unroll + 1) {
  const auto take = [this](std::size_t width) { return Range{std::exchange(count, count + width), width}; };
  stages[0].observation = observation = take(observation_size);
  no_code = take(shape.learned_codes ? shape.outcomes : 0);
  for (Stage& stage : std::span(stages).subspan(1)) {
    stage.event = take(1).first;
    stage.observation = take(options.latent_weight > 0 || options.observation_weight > 0 ? observation_size : 0);
    if (!shape.learned_codes) continue;
    stage.transition = take(observation_size + 1 + shape.seats);
    stage.has_transition = take(1).first;
  }
  inputs = count;
  mask = take(shape.moves);
  for (Stage& stage : stages) {
    stage.policy = take(shape.moves);
    stage.value = take(shape.seats * shape.bins);
    stage.has_observation = take(1).first;
    if (&stage == stages.data()) continue;
    stage.turn = take(shape.no_turn() + 1);
    stage.chance = take(shape.learned_codes ? 0 : shape.outcomes);
    stage.reward = take(shape.rewards ? shape.bins : 0);
  }
}

MuZeroNetworks::MuZeroNetworks(const MuZeroOptions& options, const WorldModel::Shape& model_shape, const EnvSpec& env)
    : shape(model_shape), spaces(env), columns(shape, observation_size(env.observation), options) {
  NetworkBuilder root(first, columns.observation.count, options, *this);
  root.name_outputs(root.represent(0));

  NetworkBuilder step(dynamics, shape.step_width(), options, *this);
  const std::size_t latent = step.slice({0, shape.latent});
  const std::size_t event = step.slice({shape.latent, 1});
  step.name_outputs(step.step(latent, event, shape.learned_codes ? step.slice({shape.latent + 1, shape.outcomes}) : 0));

  if (shape.learned_codes) {
    const Range transition{0, columns.stages[1].transition.count};
    const std::size_t codes = NetworkBuilder(encoder, transition.count, options, *this).encode(transition);
    encoder.outputs.push_back({"codes", codes});
  }
  unroll(options, *this);
  unrolled.check();
}

Policy MuZeroNetworks::policy(std::span<const float> parameters, const std::string& search) const {
  const auto filled = [&](const NetworkSpec& spec) {
    Network network{spec};
    network.share_from(unrolled, parameters);
    return network;
  };
  WorldModel model{shape, filled(dynamics), {}, search};
  if (shape.learned_codes) model.encoder = filled(encoder);
  return {.network = first, .parameters = filled(first).parameters, .spaces = spaces, .model = std::move(model)};
}

std::vector<float> MuZeroNetworks::parameters_in(const Policy& policy, std::uint64_t seed) const {
  const WorldModel& model = model_of(policy);
  Network all{unrolled, initial_parameters(unrolled, seed)};
  all.share_from(policy.network, policy.parameters);
  all.share_from(model.dynamics.spec, model.dynamics.parameters);
  if (model.encoder) all.share_from(model.encoder->spec, model.encoder->parameters);
  return all.parameters;
}

}  // namespace rollick
