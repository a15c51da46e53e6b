#pragma once

#include <cstdint>

#include "core/thread_pool.h"
#include "envs/env_source.h"
#include "nn/policy.h"
#include "rollick/train.h"

namespace rollick {

struct EpisodePlan {
  std::size_t episodes = 0;
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::test_envs;
  bool stochastic = false;
  std::int64_t max_steps = 100'000;  ///< Where an episode that has not ended is cut short.
};

/// Each episode has an env of its own, so short episodes are not favoured and threads do not change the result.
Evaluation play_episodes(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads);

}  // namespace rollick
