#include "learn/off_policy/algorithm.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/spaces.h"
#include "learn/off_policy/learners.h"
#include "learn/off_policy/trainer.h"
#include "nn/native/native.h"
#include "policy/actor.h"
#include "policy/warm_start.h"

namespace rollick {

void OffPolicyAlgorithm::finalize(const Options& options, const EnvSource& env) {
  const EnvInfo info = env.info();
  const std::string& name = options_.table;
  if (info.item_tokens > 0)
    throw InputError(fmt::format("{} lists its actions at each step, which ppo takes, but not {}", info.name, name));
  check_actions(info);
  options_.network.finalize(options, info.spec, info.layout);
  minibatch_option_ = envs_option_ = updates_option_ = name + ".minibatch";
  memory_options_ = "network.hidden";
  if (needs_env()) {
    envs_option_ = name + ".envs";
    updates_option_ = name + ".updates_per_step";
    memory_options_ = name + ".replay or network.hidden";
    options_.envs = fitting_env_count(info, options, envs_option_.c_str(), options_.envs);
  }
  ObjectiveBuilder graph(options_, info);
  write_losses(graph);
  objective_ = graph.finish();
}

void OffPolicyAlgorithm::require_bounded_box(const EnvInfo& env) const {
  const ActionSpace& actions = env.spec.actions;
  if (actions.kind != ActionSpace::Kind::box)
    throw InputError(fmt::format("{} needs continuous actions, but {} takes {}; use {}", options_.table, env.name,
                                 describe(actions),
                                 actions.kind == ActionSpace::Kind::discrete ? "dqn or ppo" : "ppo"));
  if (!is_bounded(actions))
    throw InputError(fmt::format("{} needs two bounds on each action, but {} takes {}; bound them, or use ppo",
                                 options_.table, env.name, describe(actions)));
}

std::optional<std::vector<std::string>> OffPolicyAlgorithm::settings_to_start_from(const Policy& policy) const {
  return has_plain_actor(policy) ? std::optional(warm_start_settings()) : std::nullopt;
}

void OffPolicyAlgorithm::check_initial(const Policy& policy, const std::string& source) const {
  check_same_actor(policy, objective_.policy, options_.network.normalize_observations, source);
  if (policy.action_map == objective_.action_map) return;
  throw InputError(fmt::format(
      "{} clips its actions, where {} squashes them with tanh, so it would not act the same; clone it first, or train "
      "it with network.scale_actions=true and network.squash_actions=true",
      source, options_.table));
}

double OffPolicyAlgorithm::bytes(const EnvSource& env, std::size_t threads) const {
  const auto number = [](std::size_t count) { return static_cast<double>(count); };
  const double record = number(TransitionColumns(env.info()).count * sizeof(float));
  const double priorities = options_.priority_exponent > 0 ? 4 * sizeof(double) : 0;
  const double learning = native::backend_bytes(objective_.network, options_.shards(), threads) +
                          number(options_.minibatch * padded(objective_.network.layers[0].width) * sizeof(float));
  if (!needs_env()) return learning;
  return learning + TransitionReplay::bytes_for(env.info(), replay_sizes(options_, env.info())) +
         number(options_.replay) * priorities +
         number(options_.envs) * (env.bytes_per_env() + 2 * record * number(env.info().agents * options_.n_step));
}

std::size_t OffPolicyAlgorithm::useful_threads() const {
  return std::max({options_.shards(), options_.envs, std::size_t{2}});  // One may learn while another steps the env.
}

TuningHints OffPolicyAlgorithm::tuning_hints() const {
  return {.memory = memory_options_,
          .inference_batch = envs_option_,
          .learning_batch = minibatch_option_,
          .passes = updates_option_,
          .network_size = "network.hidden",
          .parallel_work = minibatch_option_};
}

std::optional<Workload> OffPolicyAlgorithm::workload(const EnvSource& env, std::size_t threads) const {
  return Workload{.acting = objective_.policy,
                  .acting_outputs = Actor::outputs_for(env.info().spec.actions),
                  .acting_rows = std::max<std::size_t>(options_.envs * env.info().agents / threads, 1),
                  .learning = objective_.network,
                  .learning_rows = options_.minibatch};
}

std::optional<Policy> OffPolicyAlgorithm::untrained(const EnvSource& env, std::uint64_t seed) const {
  return Policy{
      objective_.stored, initial_parameters(objective_.stored, seed), {}, env.info().spec, objective_.action_map};
}

std::unique_ptr<Learner> OffPolicyAlgorithm::start(const LearnerContext& context) const {
  return (needs_env() ? make_online_learner : make_offline_learner)(options_, objective_, context);
}

}  // namespace rollick
