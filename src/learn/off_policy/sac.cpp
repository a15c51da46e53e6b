// Soft actor-critic (Haarnoja et al., 2018), with a learned temperature.

#include <cmath>

#include "learn/off_policy/algorithm.h"

namespace rollick {
namespace {

class Sac final : public OffPolicyAlgorithm {
 public:
  Sac() : OffPolicyAlgorithm("sac") { options_.samples = true; }

  void declare(Options& options) override {
    options_.declare_acting(options);
    options_.declare_values(options);
    options_.declare_actor_critic(options);
    options.add("sac.target_every", options_.target_every, {1, 1e9}, "Updates between moves of the target copies.");
    options.add("sac.temperature", temperature_, {1e-9, 1e9}, "The first weight of the policy's entropy.");
    options.add("sac.learn_temperature", learn_temperature_, "Steer the temperature towards sac.target_entropy.");
    options.add("sac.target_entropy", target_entropy_, {-1e9, 1e9},
                "For actions from -1 to 1. Unset: minus the number of actions.");
    options_.declare_learning(options);
  }

 private:
  struct Sample {
    Expression action;
    Expression log_probability;
    Expression mean;
  };

  std::vector<std::string> warm_start_settings() const override {
    return {"sac.critic_warmup=5000", "sac.temperature=0.02"};
  }

  void check_actions(const EnvInfo& env) const override { require_bounded_box(env); }

  /// The action stays from -1 to 1, so the env's units have no part in its probability.
  static Sample sample(ObjectiveBuilder& graph, Expression observation, Use use) {
    const auto [mean, unbounded] = graph.gaussian_actor(observation, use);
    const Expression log_std = unbounded.clamp(least_log_std, most_log_std);
    const Expression noise = graph.noise();
    const Expression drawn = mean + log_std.exp() * noise;
    const Expression surprise = (noise.square(0.5F, 0.5F) + log_std + drawn.log_tanh_slope()).sum();
    return {drawn.tanh(), surprise.affine(-1, -kernels::half_log_two_pi * static_cast<float>(mean.width())), mean};
  }

  void write_losses(ObjectiveBuilder& graph) const override {
    const Expression state = graph.observation();
    const Expression next_state = graph.next_observation();
    const auto smaller_q = [&graph](Expression observation, Expression action, Use use) {
      const Expression first = graph.critic(1, observation, action, use);
      return first.minimum(graph.critic(2, observation, action, use));
    };

    const Sample now = sample(graph, state, Use::learning);
    const Expression q1 = graph.critic(1, state, graph.action(), Use::learning);
    const Expression q2 = graph.critic(2, state, graph.action(), Use::learning);
    const Expression log_alpha = graph.constant("log_temperature", static_cast<float>(std::log(temperature_)),
                                                learn_temperature_ ? Use::learning : Use::frozen);
    const Expression alpha = log_alpha.stop_gradient().exp();

    // The discount is 0 where the task ended, which drops the entropy's term too.
    const Sample next = sample(graph, next_state, Use::frozen);
    const Expression next_q = smaller_q(next_state, next.action, Use::target);
    const Expression target = graph.reward() + graph.discount() * (next_q - alpha * next.log_probability);
    graph.minimize_errors("train/critic_loss", {q1 - target, q2 - target});

    graph.minimize(Part::actor, "train/actor_loss",
                   alpha * now.log_probability - smaller_q(state, now.action, Use::frozen));

    graph.report(Part::critic, "train/ent_coef", alpha);
    graph.keep_value(smaller_q(state, now.mean.tanh(), Use::frozen));
    if (!learn_temperature_) return;
    const auto wanted = static_cast<float>(target_entropy_.value_or(-static_cast<double>(now.action.width())));
    graph.minimize(Part::temperature, "train/ent_coef_loss",
                   log_alpha * now.log_probability.stop_gradient().affine(-1, -wanted));
  }

  double temperature_ = 1;
  bool learn_temperature_ = true;
  std::optional<double> target_entropy_;
};

}  // namespace

std::unique_ptr<Algorithm> make_sac() { return std::make_unique<Sac>(); }

}  // namespace rollick
