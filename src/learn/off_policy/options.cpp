#include "learn/off_policy/options.h"

#include <utility>

namespace rollick {

OffPolicyOptions::OffPolicyOptions(std::string name)
    : ReplayOptions{.replay = 1'000'000, .minibatch = 256, .learning_rate = {{3e-4}}, .max_gradient_norm = 0},
      table(std::move(name)) {}

void OffPolicyOptions::declare_learning(Options& options) {
  options.add(table + ".minibatch", minibatch, {1, 1e7}, "Transitions that are drawn for each update.");
  options.add(table + ".learning_rate", learning_rate, {0, 10}, "Adam's step size.");
  options.add(table + ".max_gradient_norm", max_gradient_norm, {0, 1e9},
              "A longer gradient is scaled down to this; 0 for no limit.");
  network.declare_trunk(options);
  network.declare_normalization(options);
}

void OffPolicyOptions::declare_values(Options& options) {
  options.add(table + ".gamma", gamma, {0, 1}, "The discount.");
  options.add(table + ".n_step", n_step, {1, 1000}, "The rewards that a target sums before it takes a value.");
  options.add(table + ".normalize_rewards", normalize_rewards,
              "Divide rewards by the root of their running mean square.");
  options.add(table + ".tau", tau, {1e-9, 1}, "The share of the way that a target copy moves to its network.");
}

void OffPolicyOptions::declare_acting(Options& options) {
  options.add(table + ".envs", envs, {1, 1e9}, "Envs that step side by side.");
  options.add(table + ".updates_per_step", updates_per_step, {0, 1e4},
              "Updates for each step of an env, such as 0.25 or 10.");
  options.add(table + ".warmup", warmup, {0, 1e18},
              "Steps before the first update. Their actions are random, unless the run starts from a policy.");
  options.add(table + ".replay", replay, {1, 2e9}, "The newest transitions that are kept to learn from.");
  options.add(table + ".priority_exponent", priority_exponent, {0, 1},
              "A transition is drawn in proportion to this power of its last error; 0 draws all alike.");
  options.add(table + ".importance_exponent", importance_exponent, {0, 1},
              "With priorities: how far importance weights make up for the uneven draws.");
}

void OffPolicyOptions::declare_actor_critic(Options& options) {
  options.add(table + ".policy_delay", policy_delay, {1, 1e6}, "Updates of the critics for each update of the actor.");
  options.add(table + ".critic_warmup", critic_warmup, {0, 1e18},
              "Updates at the start that leave the actor as it is.");
  options.add(table + ".critic_hidden", critic_hidden, {1, 1e6},
              "Widths of the critics' hidden layers; [] for network.hidden.");
  options.add(table + ".critic_layer_norm", critic_layer_norm,
              "LayerNorm in the critics, which keeps them stable at many updates for each step.");
}

void OffPolicyOptions::declare_data(Options& options) {
  options.add(table + ".held_out", held_out, {0, 0.9}, "The share of the episodes that only measure the loss.");
}

}  // namespace rollick
