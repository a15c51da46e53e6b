// Deep Q-networks (Mnih et al., 2015), with double targets (van Hasselt et al., 2016) and duelling (Wang et al., 2016).

#include <fmt/format.h>

#include "core/spaces.h"
#include "learn/off_policy/algorithm.h"

namespace rollick {
namespace {

class Dqn final : public OffPolicyAlgorithm {
 public:
  Dqn() : OffPolicyAlgorithm("dqn") {
    options_.minibatch = 128;
    options_.updates_per_step = 0.25;
    options_.tau = 1;
    options_.initial_epsilon = 1;
    options_.final_epsilon = 0.05;
    options_.target_every = 250;
    options_.max_gradient_norm = 10;
  }

  void declare(Options& options) override {
    options_.declare_acting(options);
    options_.declare_values(options);
    options.add("dqn.target_every", options_.target_every, {1, 1e9}, "Updates between moves of the target copy.");
    options.add("dqn.initial_epsilon", options_.initial_epsilon, {0, 1}, "The first share of actions that are random.");
    options.add("dqn.final_epsilon", options_.final_epsilon, {0, 1}, "The share that it falls to.");
    options.add("dqn.exploration_steps", options_.exploration_steps, {1, 1e18}, "The steps that it takes to fall.");
    options.add("dqn.double_q", double_q_, "The network chooses a target's action, and its target copy values it.");
    options.add("dqn.duelling", duelling_, "Learn a state's value, and each action's advantage over the mean.");
    options_.declare_learning(options);
  }

 private:
  std::vector<std::string> warm_start_settings() const override { return {"dqn.initial_epsilon=0.1"}; }

  void check_actions(const EnvInfo& env) const override {
    const ActionSpace& actions = env.spec.actions;
    if (actions.kind == ActionSpace::Kind::discrete) return;
    throw InputError(fmt::format("dqn needs one discrete action, but {} takes {}; use {}", env.name, describe(actions),
                                 actions.kind == ActionSpace::Kind::box ? "sac, td3 or ppo" : "ppo"));
  }

  void write_losses(ObjectiveBuilder& graph) const override {
    const Expression next_state = graph.next_observation();
    const Expression values = graph.choice_values(graph.observation(), duelling_, Use::learning);
    const Expression q = values.gather(graph.action());
    const Expression next_values = graph.choice_values(next_state, duelling_, Use::target);
    const Expression ranking = double_q_ ? graph.choice_values(next_state, false, Use::frozen) : next_values;
    const Expression next_action = graph.legal_next(ranking).argmax();
    const Expression target = graph.reward() + graph.discount() * next_values.gather(next_action);
    graph.minimize_errors("train/loss", {q - target}, /*huber=*/true);
    graph.report(Part::critic, "train/q_value", q);
    graph.keep_value(values);
  }

  bool double_q_ = true;
  bool duelling_ = true;
};

}  // namespace

std::unique_ptr<Algorithm> make_dqn() { return std::make_unique<Dqn>(); }

}  // namespace rollick
