#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "envs/env_source.h"
#include "learn/collect/recent_episodes.h"

namespace rollick {

/// The rule of Q-learning (Watkins, 1989), with the settings of one iteration.
struct QRule {
  QRule(double discount, double learning_rate, double epsilon)
      : gamma(static_cast<float>(discount)),
        rate(static_cast<float>(learning_rate)),
        threshold(static_cast<std::uint64_t>(epsilon * 0x1p32)) {}

  // One draw of 64 bits decides an action: its low half whether to explore, and its high half which of the candidates.
  bool explores(std::uint64_t draw) const { return (draw & 0xffffffff) < threshold; }
  static std::size_t one_of(std::size_t candidates, std::uint64_t draw) { return (draw >> 32) * candidates >> 32; }

  /// `next_value` is 0 after termination, but not at a time limit.
  float updated(float value, float reward, float next_value) const {
    return value + rate * (reward + gamma * next_value - value);
  }

  float gamma;
  float rate;
  std::uint64_t threshold;
};

/// One table and the envs that feed it. Each update is made to the table as the one before left it, so none is lost.
class alignas(cache_line) Agent {
 public:
  virtual ~Agent() = default;

  /// Takes `steps` in each env.
  virtual void learn(const QRule& rule, std::size_t steps) = 0;

  /// All but the table, in a size that is the same for each agent of a run. The table is already loaded when `load`
  /// runs.
  virtual std::string save() = 0;
  virtual void load(std::string_view bytes) = 0;

  RecentEpisodes episodes;
  std::int64_t idle_steps = 0;  ///< Steps in which an env only reset itself. The learner does not count them.
};

/// `table` is [states, actions], and outlives the agent.
std::unique_ptr<Agent> make_env_agent(const EnvSource& env, const EnvBatch& batch, std::span<float> table);

/// The same for a grid, with the env's step compiled into the loop. With one env it learns the same, to the bit.
std::unique_ptr<Agent> make_grid_agent(const EnvSource& env, const EnvBatch& batch, std::span<float> table);

}  // namespace rollick
