#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "envs/env_source.h"
#include "learn/replay/replay.h"
#include "search/planner.h"

namespace rollick {

/// A step as bytes: a Step, a reward and a searched value for each seat, the position, and the search's policy. A
/// game's position is its state; an env's is its observation, then a byte for each action if it has masks. Checkpoints
/// hold these.
class StepRecords {
 public:
  enum class EpisodeEnd : std::uint8_t {
    none,
    terminated,
    truncated,  ///< The episode would have gone on, but the next record does not continue it.
  };

  struct Step {
    std::int32_t action = 0;
    std::int32_t outcome = -1;  ///< Its index among the outcomes that chance listed; -1 if chance did not move.
    std::uint8_t seat = 0;
    EpisodeEnd ending = EpisodeEnd::none;
    std::uint8_t explored = 0;  ///< The action was random, so what followed says nothing of this position's value.
    std::uint8_t unused = 0;
  };

  /// The env outlives it.
  explicit StepRecords(const EnvSource& env);

  std::size_t size() const { return shares_ + moves_; }
  std::size_t seats() const { return seats_; }

  static Step step(const char* record) { return read<Step>(record); }
  static void set_step(char* record, const Step& step) { std::memcpy(record, &step, sizeof(Step)); }

  /// A game's only reward is its result.
  static float reward(const char* record, std::size_t seat) {
    return read<float>(record + sizeof(Step) + seat * sizeof(float));
  }
  static void set_rewards(char* record, std::span<const float> each) {
    std::memcpy(record + sizeof(Step), each.data(), each.size_bytes());
  }

  float value(const char* record, std::size_t seat) const { return reward(record, seats_ + seat); }
  void set_search(char* record, const Decision& decision) const;
  void write_policy(const char* record, float* shares) const;

  void set_position(char* record, const GameState& state) const;
  void set_position(char* record, const EnvBuffers& buffers, std::size_t row) const;
  void observe(const char* record, float* observation) const;

  /// Fills in all of `input` but its generator.
  void write_search_input(const char* record, Planner::SearchInput& input) const;

 private:
  template <typename T>
  static T read(const char* bytes) {
    T value{};
    std::memcpy(&value, bytes, sizeof(T));
    return value;
  }

  /// An aligned copy of the record's state, valid until this thread's next call.
  const void* state_in(const char* record) const;

  const Rules* rules_;
  std::size_t seats_;
  std::size_t moves_;
  std::size_t position_;  ///< This and the next two are offsets.
  std::size_t mask_;
  std::size_t shares_;
};

}  // namespace rollick
