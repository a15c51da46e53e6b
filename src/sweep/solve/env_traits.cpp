#include "sweep/solve/env_traits.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/moments.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "envs/random_actions.h"
#include "envs/rollout_worker.h"

namespace rollick {
namespace {

class RandomWorker final : public RolloutWorker {
 public:
  RandomWorker(const EnvSource& env, std::size_t count)
      : RolloutWorker(env.make({{0, count}, 0, Purpose::measured_envs}), 0, Purpose::measured_envs),
        actions_(rows().count, action_size(envs().info().spec.actions), Matrix::Rows::tight) {}

  std::int64_t steps = 0;
  Moments lengths;

 private:
  ConstMatrixView act(Zone& /*zone*/) override {
    for (std::size_t row = 0; row < rows().count; ++row) {
      if (buffers().acting[row] == 0) continue;
      ++steps;
      // Every list of actions has a first.
      if (envs().info().item_tokens == 0)
        draw_action(envs().info().spec.actions, buffers().mask(row), randoms()[row], actions_[row]);
    }
    return actions_;
  }

  void end_episode(std::size_t /*row*/, const Episode& episode) override {
    lengths.add(static_cast<double>(episode.length));
  }

  Matrix actions_;
};

}  // namespace

EnvTraits measure_env(const EnvSource& env, double seconds, std::int64_t steps) {
  EnvTraits traits{env.info(), env.game() != nullptr, env.has_roles(),
                   env.game() != nullptr && env.game()->traits().hidden_information};
  const std::size_t envs = traits.info.fixed_count > 0 ? traits.info.fixed_count : 2;
  const Stopwatch set_up;
  std::deque<RandomWorker> workers;
  std::vector<RolloutWorker*> all;
  for (const EnvSource& role : env.roles()) all.push_back(&workers.emplace_back(role, envs));
  traits.set_up_seconds = set_up.seconds() / static_cast<double>(envs);

  // The first steps are slow, and so are some while other programs run, so the fastest quarter counts.
  constexpr int quarters = 4;
  const Stopwatch watch;
  std::size_t rounds = 0;
  traits.step_seconds = INFINITY;
  for (int quarter = 1; quarter <= quarters && (quarter == 1 || watch.seconds() < seconds); ++quarter) {
    const double began = watch.seconds();
    const std::int64_t before = traits.steps_taken;
    do {
      RolloutWorker::run_together(all, 1);
      ++rounds;
      traits.steps_taken = 0;
      for (const RandomWorker& worker : workers) traits.steps_taken += worker.steps;
    } while (watch.seconds() < seconds * quarter / quarters && traits.steps_taken < steps * quarter / quarters);
    const auto taken = static_cast<double>(std::max<std::int64_t>(traits.steps_taken - before, 1));
    traits.step_seconds = std::min(traits.step_seconds, (watch.seconds() - began) / taken);
  }
  const Moments& lengths = workers[0].lengths;
  traits.episode_steps =
      lengths.count > 0 ? lengths.mean : std::max<double>(traits.info.spec.max_steps, 2 * static_cast<double>(rounds));
  return traits;
}

}  // namespace rollick
