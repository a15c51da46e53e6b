#pragma once

// What a device's backend offers so that PPO's envs can step there. The torch module includes this file, so it needs
// nothing of the engine's library.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "envs/rollout_worker.h"
#include "learn/collect/episode_log.h"
#include "learn/ppo/reward_centering.h"
#include "learn/ppo/rollout.h"
#include "nn/backend.h"
#include "policy/action_map.h"
#include "policy/normalizer.h"
#include "rollick/detail/env_adapter.h"

namespace rollick {

/// Envs of one agent each, with their rollout, in a device's memory. They draw the same random numbers as on the host.
class DeviceEnvs {
 public:
  /// All that the envs carry from one rollout to the next, as a checkpoint holds it.
  struct State {
    std::string records{};  ///< As from VecEnv::save.
    std::vector<Random> action_randoms{};
    std::vector<double> episode_returns{};
    std::vector<std::int64_t> episode_lengths{};
    std::vector<double> discounted_returns{};
  };

  struct EndedEpisode {
    std::size_t step;
    std::size_t env;
    Episode episode;
  };

  struct Statistics {
    RewardStatistics rewards{};
    Moments returns{};  ///< Of the discounted sums of the rewards so far.
    std::vector<Moments> observations{};
    SuccessCounts counts{};
    std::vector<EndedEpisode> last_episodes{};  ///< As many as RecentEpisodes keeps, by step and then by env.
  };

  virtual ~DeviceEnvs() = default;

  virtual State state() = 0;
  virtual void restore(const State& state) = 0;

  /// Steps every env through the horizon with the backend's parameters. Throws Error, naming the env, where a VecEnv or
  /// an Actor would.
  virtual Statistics collect(const Normalizer& normalizer, double least_success) = 0;

  /// Returns the moments of the discounted sums of the centred rewards.
  virtual Moments center_rewards(RewardBaseline baseline) = 0;

  /// Multiplies the rewards by `scale`, bounds them by `limit`, and makes the finished rows the backend's dataset.
  /// Returns the moments of the value targets.
  virtual Moments estimate_advantages(float scale, float limit) = 0;

  /// The moments of the advantages in each of so many minibatches.
  virtual std::vector<Moments> measure_advantages(std::size_t count,
                                                  const std::function<Minibatch(std::size_t)>& minibatch) = 0;

  /// Downloads the rollout. It is valid until the next call.
  virtual Dataset rows() = 0;
};

struct DeviceEnvsRequest {
  const detail::ErasedEnv& env;
  EnvInfo info;
  Range indices;  ///< The envs' numbers in the whole run.
  std::size_t horizon;
  std::vector<std::string> outputs;  ///< Those of Actor::outputs_for, and then the value.
  ActionMap action_map;
  double gamma;
  double lambda;
};

/// A Backend is also one of these if its device `can_step` any env.
class EnvBackend {
 public:
  virtual ~EnvBackend() = default;

  /// The result has no state until `restore`, and must not outlive the backend.
  virtual std::unique_ptr<DeviceEnvs> make_envs(const DeviceEnvsRequest& request) = 0;
};

}  // namespace rollick
