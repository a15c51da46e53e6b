#include "learn/ppo/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "core/os/system.h"
#include "envs/env_source.h"
#include "nn/backend.h"
#include "policy/actor.h"
#include "rollick/error.h"

namespace rollick {

// A shard costs one more gradient to clear and sum, so it should have a few tiles of each minibatch to pay for that.
// Stored runs depend on this rule.
std::size_t PpoOptions::shard_count() const {
  const std::size_t wanted = std::max<std::size_t>(minibatch / 256, minibatch >= 128 ? 2 : 1);
  return shards > 0 ? shards : std::bit_floor(std::min({slots(), wanted, std::size_t{64}}));
}

NetworkSpec PpoOptions::network_for(const EnvInfo& env) const {
  if (teacher && teacher->algorithm == "alphazero") return actor_critic(network, env.spec, env.agents);
  return env.item_tokens > 0 ? item_scorer(network, env.spec, env.item_tokens) : actor_critic(network, env.spec);
}

RolloutColumns PpoOptions::columns_for(const EnvInfo& env) const {
  if (!teacher) return RolloutColumns(env, state_size);
  const ActionSpace& actions = env.spec.actions;
  return RolloutColumns(env, state_size,
                        Actor::output_width(actions) + teacher->network.layers[teacher->network.output("value")].width);
}

void PpoOptions::declare_sizes(Options& options) {
  options.add(table() + ".envs", envs, {1, 1e9}, "Envs that step side by side.");
  options.add(table() + ".horizon", horizon, {1, 1e9}, "Steps of each env in one rollout.");
  options.add(table() + ".epochs", epochs, {1, 1e4}, "Passes over each rollout.");
  options.add(table() + ".minibatch", minibatch, {1, 1e9}, "Rows in a minibatch.");
  options.add(table() + ".sequence", sequence, {1, max_sequence_rows},
              "With a GRU: the steps in a row that gradients flow back through.");
  options.add(table() + ".learning_rate", learning_rate, {0, 10}, "Adam's step size.");
}

void PpoOptions::declare(Options& options) {
  declare_sizes(options);
  options.add("ppo.accumulation", accumulation, {1, 1e6}, "Minibatches whose gradients make one step of Adam.");
  options.add("ppo.shards", shards, {0, 4096},
              "Groups of envs that threads take whole while learning; 0 chooses from the sizes.");
  options.add("ppo.gamma", gamma, {0, 1}, "The discount.");
  options.add("ppo.lambda", lambda, {0, 1}, "The decay of generalised advantage estimation.");

  options.add("ppo.clip", clip, {0, 100}, "How far a probability ratio may leave 1 and still give a gradient.");
  options.add("ppo.entropy_bonus", entropy_bonus, {0, 100}, "The weight of the policy's entropy in the objective.");
  options.add("ppo.value_weight", value_weight, {0, 1e6}, "The weight of the value's mean squared error in the loss.");
  options.add("ppo.value_clip", value_clip, {0, 1e9},
              "How far a value may leave its old one and still gain; 0 for no limit.");
  options.add("ppo.max_gradient_norm", max_gradient_norm, {0, 1e9},
              "A longer gradient is scaled down to this; 0 for no limit.");
  options.add("ppo.target_kl", target_kl, {0, 100},
              "Learning from a rollout stops when the KL divergence passes 1.5 times this; 0 for never.");
  options.add("ppo.critic_warmup", critic_warmup, {0, 1e18}, "Steps at the start in which only the value learns.");
  options.add("ppo.adam_epsilon", adam_epsilon, {1e-12, 1}, "Added to the divisor of Adam's step.");
  options.add("ppo.normalize_advantages", normalize_advantages, "Standardise the advantages of each step of Adam.");
  options.add(
      "ppo.normalize_rewards", normalize_rewards,
      "Divide rewards by the running deviation of the discounted return, clipped at 10 unless they are centred.");
  options.add(
      "ppo.center_rewards", center_rewards,
      "With ppo.normalize_rewards: first subtract a baseline that leaves the best policy as it is, and never clip.");
  network.declare(options);
  pool.declare(options);
}

void PpoOptions::finalize(const Options& options, const EnvInfo& env) {
  if (env.item_tokens > 0) {
    if (!network.shared && options.set_by_user("network.shared"))
      throw InputError(fmt::format("on {}, actor and critic always share their hidden layers", env.name));
    network.shared = true;
  }
  network.finalize(options, env.spec, env.layout);
  if (network.squash_actions && !(network.scale_actions && is_bounded(env.spec.actions)))
    throw InputError("network.squash_actions needs network.scale_actions, and continuous actions with two bounds each");
  state_size = network_for(env).state_size();
  action_map = network.scale_actions ? ActionMap::to_bounds(env.spec.actions, network.squash_actions) : ActionMap();
  const std::size_t steps = envs * horizon;
  envs = fitting_env_count(env, options, (table() + ".envs").c_str(), envs);
  agents = env.agents;
  pool.finalize(env, envs);
  if (!options.set_by_user(table() + ".horizon") && env.fixed_count > 0)
    horizon = std::max(steps / envs, std::min<std::size_t>(horizon, 32));
  const std::string rollout =
      fmt::format("the rollout of {} rows ({}.envs {}{} x {}.horizon {})", rollout_rows(), table(), envs,
                  agents > 1 ? fmt::format(" x {} agents", agents) : "", table(), horizon);
  if (rollout_rows() > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(fmt::format("{} is too large: it may have at most 4,294,967,295", rollout));
  }
  if (minibatch > rollout_rows()) {
    if (options.set_by_user(table() + ".minibatch")) {
      throw InputError(fmt::format("{}.minibatch is {}, which is more than {}", table(), minibatch, rollout));
    }
    notice(fmt::format("{}.minibatch is lowered from {} to {}", table(), minibatch, rollout));
    minibatch = rollout_rows();
  } else if (rollout_rows() % minibatch != 0 && !env.may_idle) {
    notice(fmt::format("{}.minibatch {} does not divide {}, so each epoch has {} minibatches of about {}", table(),
                       minibatch, rollout, minibatches(), rollout_rows() / minibatches()));
  }
  if (accumulation > minibatches()) {
    throw InputError(
        fmt::format("ppo.accumulation is {}, but an epoch has only {} minibatches", accumulation, minibatches()));
  }
  if (slots() / shard_count() * horizon < minibatches()) {
    throw InputError(
        fmt::format("ppo.shards is {}, but each shard needs an env, and a row in every minibatch; "
                    "set it to 0 to have it chosen",
                    shards));
  }
}

}  // namespace rollick
