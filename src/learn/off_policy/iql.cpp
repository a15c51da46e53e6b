// Implicit Q-learning (Kostrikov et al., 2021). It never values an action that is not in the data.

#include <cmath>

#include "learn/off_policy/algorithm.h"

namespace rollick {
namespace {

class Iql final : public OffPolicyAlgorithm {
 public:
  Iql() : OffPolicyAlgorithm("iql") {}

  void declare(Options& options) override {
    options_.declare_data(options);
    options_.declare_values(options);
    options.add("iql.expectile", expectile_, {0.5, 1},
                "How far a state's value leans to the best of the data's actions there; 0.5 takes their mean.");
    options.add("iql.inverse_temperature", inverse_temperature_, {0, 1e6},
                "How strongly the policy prefers actions with an advantage; 0 clones.");
    options_.declare_learning(options);
  }

  bool needs_env() const override { return false; }

 private:
  void write_losses(ObjectiveBuilder& graph) const override {
    const Expression state = graph.observation();
    const Expression action = graph.action();
    const Expression error = graph.imitation_error();
    const Expression q1 = graph.critic(1, state, action, Use::learning);
    const Expression q2 = graph.critic(2, state, action, Use::learning);
    const Expression value = graph.value(state, Use::learning);

    const Expression target = graph.reward() + graph.discount() * graph.value(graph.next_observation(), Use::frozen);
    graph.minimize_errors("train/critic_loss", {q1 - target, q2 - target});

    const Expression first_q = graph.critic(1, state, action, Use::target);
    const Expression advantage = first_q.minimum(graph.critic(2, state, action, Use::target)) - value;
    const auto expectile = static_cast<float>(expectile_);
    graph.minimize(Part::value, "train/value_loss", advantage.square(expectile, 1 - expectile));

    const float log_limit = std::log(100.0F);
    const Expression weight =
        advantage.stop_gradient().affine(static_cast<float>(inverse_temperature_), 0).clamp(-20, log_limit).exp();
    graph.minimize(Part::actor, "train/actor_loss", weight * error);
    graph.add_output(imitation_weight_output, weight);
    graph.keep_value(value);
  }

  double expectile_ = 0.7;
  double inverse_temperature_ = 3;
};

}  // namespace

std::unique_ptr<Algorithm> make_iql() { return std::make_unique<Iql>(); }

}  // namespace rollick
