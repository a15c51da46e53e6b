// Twin delayed deep deterministic policy gradients (Fujimoto et al., 2018).

#include "learn/off_policy/algorithm.h"

namespace rollick {
namespace {

class Td3 final : public OffPolicyAlgorithm {
 public:
  Td3() : OffPolicyAlgorithm("td3") {
    options_.policy_delay = 2;
    options_.target_every = 0;
    options_.action_noise = {{0.1}};
    options_.learning_rate = {{1e-3}};
  }

  void declare(Options& options) override {
    options_.declare_acting(options);
    options_.declare_values(options);
    options_.declare_actor_critic(options);
    options.add("td3.action_noise", options_.action_noise, {0, 10},
                "The deviation of the noise that explores, for actions from -1 to 1.");
    options.add("td3.target_noise", target_noise_, {0, 10}, "The deviation of the noise on a target's action.");
    options.add("td3.target_noise_clip", target_noise_clip_, {0, 10}, "The largest size of that noise.");
    options_.declare_learning(options);
  }

 private:
  std::vector<std::string> warm_start_settings() const override { return {"td3.critic_warmup=5000"}; }

  void check_actions(const EnvInfo& env) const override { require_bounded_box(env); }

  void write_losses(ObjectiveBuilder& graph) const override {
    const Expression state = graph.observation();
    const Expression next_state = graph.next_observation();
    const Expression action = graph.actor(state, Use::learning).tanh();
    const Expression q1 = graph.critic(1, state, graph.action(), Use::learning);
    const Expression q2 = graph.critic(2, state, graph.action(), Use::learning);

    const auto clip = static_cast<float>(target_noise_clip_);
    const Expression smoothing = graph.noise().affine(static_cast<float>(target_noise_), 0).clamp(-clip, clip);
    const Expression next_action = (graph.actor(next_state, Use::target).tanh() + smoothing).clamp(-1, 1);
    const Expression next_q1 = graph.critic(1, next_state, next_action, Use::target);
    const Expression next_q2 = graph.critic(2, next_state, next_action, Use::target);
    const Expression target = graph.reward() + graph.discount() * next_q1.minimum(next_q2);
    graph.minimize_errors("train/critic_loss", {q1 - target, q2 - target});

    const Expression own_q = graph.critic(1, state, action, Use::frozen);
    graph.minimize(Part::actor, "train/actor_loss", own_q.affine(-1, 0));
    graph.keep_value(own_q.minimum(graph.critic(2, state, action, Use::frozen)));
  }

  double target_noise_ = 0.2;
  double target_noise_clip_ = 0.5;
};

}  // namespace

std::unique_ptr<Algorithm> make_td3() { return std::make_unique<Td3>(); }

}  // namespace rollick
