#pragma once

#include "envs/rollout_worker.h"
#include "policy/actor.h"
#include "policy/policy.h"

namespace rollick {

/// Plays a fixed policy, which must outlive it. Unless it is `stochastic`, it takes the likeliest actions.
class PolicyWorker : public RolloutWorker {
 public:
  PolicyWorker(const Policy& policy, std::unique_ptr<VecEnv> given, std::uint64_t seed, bool stochastic)
      : PolicyWorker(&policy, std::move(given), seed, stochastic) {}

  /// With no policy, the derived class acts.
  PolicyWorker(const Policy* policy, std::unique_ptr<VecEnv> given, std::uint64_t seed, bool stochastic)
      : RolloutWorker(std::move(given), seed, Purpose::evaluation_actions),
        actor_(policy != nullptr ? std::make_unique<Actor>(*policy, envs().info().spec, rows().count) : nullptr),
        stochastic_(stochastic) {}

 protected:
  ConstMatrixView act(Zone& zone) override {
    zone.next(Activity::inference, "act");
    actor_->act(buffers().observations, buffers().masks, stochastic_ ? randoms() : std::span<Random>(),
                buffers().items.view());
    actor_->commit_states(buffers().acting);
    return actor_->actions();
  }

  void record(Zone& /*zone*/) override {
    for (std::size_t row = 0; actor_ && row < rows().count; ++row) {
      if (buffers().ended(row)) actor_->reset_state(row);
    }
  }

  const Actor& actor() const { return *actor_; }

 private:
  std::unique_ptr<Actor> actor_;
  bool stochastic_;
};

}  // namespace rollick
