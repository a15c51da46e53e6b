#include "learn/off_policy/objective.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/spaces.h"
#include "policy/actor.h"

namespace rollick {
namespace {

constexpr float actor_gain = 0.01F;  // The first policy is near the middle of its range.

bool goes_with_actor(ObjectiveBuilder::Part part) {
  return part == ObjectiveBuilder::Part::actor || part == ObjectiveBuilder::Part::temperature;
}

}  // namespace

ObjectiveBuilder::ObjectiveBuilder(const OffPolicyOptions& options, const EnvInfo& env)
    : options_(options), env_(env.spec), columns_(env), body_(options.network.body_for(env.spec)) {
  if (body_.is_recurrent())
    throw InputError(fmt::format("{} learns from single transitions, so its network takes no GRU", options.table));
  objective_.network.add({LayerKind::input, "observation", {}, columns_.count + 1});
  objective_.action_map = ActionMap::to_bounds(env_.actions, is_bounded(env_.actions));
  objective_.groups.resize(max_groups);
}

template <typename Add>
auto ObjectiveBuilder::adding(Part part, Use use, const Add& add) {
  NetworkSpec& network = objective_.network;
  const std::size_t first_layer = network.layers.size();
  const std::size_t first_parameter = network.parameter_count();
  const auto added = add(std::string(use == Use::target ? "target." : ""));
  for (Layer& layer : std::span(network.layers).subspan(first_layer))
    layer.frozen = layer.frozen || use != Use::learning;
  Objective::Group& group = objective_.groups[static_cast<std::size_t>(part)];
  group.with_actor = goes_with_actor(part);
  if (use == Use::target && group.target == 0) group.target = first_parameter;
  if (use == Use::learning) {
    if (group.parameters.count == 0) group.parameters.first = first_parameter;
    group.parameters.count += network.parameter_count() - first_parameter;
  }
  return added;
}

Expression ObjectiveBuilder::input(Range columns) {
  const std::vector<Layer>& layers = objective_.network.layers;
  const auto found = std::ranges::find_if(layers, [&](const Layer& layer) {
    return layer.kind == LayerKind::slice && layer.first == columns.first && layer.width == columns.count;
  });
  return at(found != layers.end() ? static_cast<std::size_t>(found - layers.begin())
                                  : add_slice(objective_.network, columns));
}

Expression ObjectiveBuilder::noise() {
  const Range columns{objective_.network.layers[0].width, env_.actions.low.size()};
  objective_.network.layers[0].width = columns.end();
  return input(columns);
}

Expression ObjectiveBuilder::legal(Expression scores, Range mask) {
  constexpr float far = 1e30F;
  return mask.count == 0 ? scores : scores + input(mask).affine(far, -far);
}

Expression ObjectiveBuilder::dense(const std::string& name, std::size_t from, std::size_t width, float gain) {
  return at(objective_.network.add({LayerKind::dense, name, {from}, width, Activation::none, gain}));
}

void ObjectiveBuilder::add_output(const std::string& name, Expression expression) {
  objective_.network.outputs.push_back({name, expression.layer});
}

std::size_t ObjectiveBuilder::actor_features(const std::string& prefix, Expression observed) {
  NetworkSpec& network = objective_.network;
  const std::string name = prefix + "actor";
  return options_.network.trunk().add_to(network, name, body_.add_to(network, name, observed.layer).last);
}

std::size_t ObjectiveBuilder::critic_features(const std::string& name, Expression observed,
                                              std::optional<Expression> acted) {
  NetworkSpec& network = objective_.network;
  const std::optional<ImportedGraph>& graph = body_.graph();
  std::size_t last = graph ? graph->add_to(network, name, observed.layer, {ImportedGraph::Part::critic})[0]
                           : body_.add_to(network, name, observed.layer).last;
  if (acted) {
    std::vector<std::size_t> categories(env_.actions.choices.begin(), env_.actions.choices.end());
    categories.resize(acted->width());
    const std::size_t encoded = add_encoding(network, acted->layer, categories, "encoded.action");
    last = network.add({LayerKind::concat,
                        name + ".with_action",
                        {last, encoded},
                        network.layers[last].width + network.layers[encoded].width});
  }
  Trunk trunk = options_.network.trunk();
  if (graph && trunk.hidden.empty()) trunk.hidden = {256, 256};  // Or the value would be linear in the action.
  if (!options_.critic_hidden.empty()) trunk.hidden = options_.critic_hidden;
  if (options_.critic_layer_norm) trunk.norm = LayerKind::layer_norm;
  return trunk.add_to(network, name, last);
}

// No loss trains this. It is what sampling takes, and what another algorithm starts from.
void ObjectiveBuilder::add_fixed_deviation() {
  const float log_std = std::log(0.2F);
  add_output("log_std",
             at(objective_.network.add({LayerKind::constant, "log_std", {}, env_.actions.low.size(), {}, log_std})));
}

ObjectiveBuilder::Gaussian ObjectiveBuilder::gaussian_actor(Expression observed, Use use) {
  return adding(Part::actor, use, [&](const std::string& prefix) {
    const std::size_t features = actor_features(prefix, observed);
    const Gaussian gaussian{dense(prefix + "policy", features, env_.actions.low.size(), actor_gain),
                            dense(prefix + "log_std", features, env_.actions.low.size(), actor_gain)};
    if (use == Use::learning) {
      add_output("policy", gaussian.mean);
      add_output("log_std", gaussian.log_std);
    }
    return gaussian;
  });
}

Expression ObjectiveBuilder::actor(Expression observed, Use use) {
  return adding(Part::actor, use, [&](const std::string& prefix) {
    const Expression mean =
        dense(prefix + "policy", actor_features(prefix, observed), env_.actions.low.size(), actor_gain);
    if (use == Use::learning) add_output("policy", mean);
    return mean;
  });
}

Expression ObjectiveBuilder::imitation_error() {
  const Expression observed = observation();
  const Range reals{columns_.action.first + env_.actions.choices.size(), env_.actions.low.size()};
  const std::size_t choices = choice_count(env_.actions);
  const Expression error = adding(Part::actor, Use::learning, [&](const std::string& prefix) {
    const std::size_t features = actor_features(prefix, observed);
    const Expression first = dense("policy", features, choices > 0 ? choices : reals.count, actor_gain);
    add_output("policy", first);
    std::optional<Expression> total;
    const auto add = [&total](Expression term) { total = total ? *total + term : term; };
    if (reals.count > 0) {
      const Expression mean = choices > 0 ? dense("mean", features, reals.count, actor_gain) : first;
      if (choices > 0) add_output("mean", mean);
      add(((objective_.action_map.squash ? mean.tanh() : mean) - input(reals)).square().sum());
    }
    const Expression logits = legal(first, columns_.mask);
    Range part;
    for (std::size_t i = 0; i < env_.actions.choices.size(); ++i) {
      part = {part.end(), static_cast<std::size_t>(env_.actions.choices[i])};
      const Expression own = logits.columns(part);
      add(own.log_sum_exp() - own.gather(input({columns_.action.first + i, 1})));
    }
    return total.value_or(first);
  });
  add_output(imitation_output, error);
  return error;
}

Expression ObjectiveBuilder::choice_values(Expression observed, bool duelling, Use use) {
  return adding(Part::critic, use, [&](const std::string& prefix) {
    const std::size_t features = actor_features(prefix, observed);
    const std::size_t choices = choice_count(env_.actions);
    const Expression scores = dense(prefix + "policy", features, choices, branch_gain);
    if (use == Use::learning) add_output("policy", scores);
    if (!duelling) return scores;
    const Expression state_value = dense(prefix + "value", features, 1, branch_gain);
    return scores + (state_value - scores.sum().affine(1 / static_cast<float>(choices), 0));
  });
}

Expression ObjectiveBuilder::critic(std::size_t index, Expression observed, Expression acted, Use use) {
  return adding(Part::critic, use, [&](const std::string& prefix) {
    const std::string name = fmt::format("{}critic{}", prefix, index);
    return dense(name + ".q", critic_features(name, observed, acted), 1, branch_gain);
  });
}

Expression ObjectiveBuilder::value(Expression observed, Use use) {
  return adding(Part::value, use, [&](const std::string& prefix) {
    return dense(prefix + "value", critic_features(prefix + "baseline", observed, std::nullopt), 1, branch_gain);
  });
}

Expression ObjectiveBuilder::constant(const char* name, float initial, Use use) {
  return adding(Part::temperature, use, [&](const std::string& prefix) {
    return at(objective_.network.add({LayerKind::constant, prefix + name, {}, 1, Activation::none, initial}));
  });
}

void ObjectiveBuilder::minimize_errors(const char* metric, const std::vector<Expression>& errors, bool huber) {
  const float share = 1 / static_cast<float>(errors.size());
  const auto loss_of = [&](Expression error) { return huber ? error.huber() : error.square(share, share); };
  Expression loss = loss_of(errors[0]);
  for (const Expression error : std::span(errors).subspan(1)) loss = loss + loss_of(error);
  if (options_.priority_exponent > 0) {
    loss = loss * input({columns_.count, 1});
    add_output(priority_output, errors[0]);
  }
  minimize(Part::critic, metric, loss);
}

void ObjectiveBuilder::add_term(Part part, const char* metric, Expression number, bool is_loss) {
  objective_.terms.push_back({metric, number.layer, is_loss, goes_with_actor(part)});
  add_output(metric, number);
}

Objective ObjectiveBuilder::finish() {
  NetworkSpec& network = objective_.network;
  if (!env_.actions.low.empty() && std::ranges::count(network.outputs, "log_std", &Output::name) == 0)
    add_fixed_deviation();
  std::erase_if(objective_.groups, [](const Objective::Group& group) { return group.parameters.count == 0; });
  std::stable_partition(objective_.terms.begin(), objective_.terms.end(),
                        [](const Objective::Term& term) { return !term.with_actor; });
  network.check();
  objective_.policy = network.part_behind(Actor::outputs_for(env_.actions), columns_.observation.count);
  NetworkSpec with_value = network;
  with_value.outputs.push_back({"value", value_});
  std::vector<std::string> outputs = Actor::outputs_for(env_.actions);
  if (value_ > 0) outputs.emplace_back("value");
  objective_.stored = with_value.part_behind(outputs, columns_.observation.count);
  return std::move(objective_);
}

}  // namespace rollick
