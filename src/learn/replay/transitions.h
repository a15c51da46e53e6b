#pragma once

#include <span>
#include <vector>

#include "envs/vec_env.h"

namespace rollick {

/// The columns of a transition in a replay. The real numbers of its action are in the units of an ActionMap.
struct TransitionColumns {
  explicit TransitionColumns(const EnvInfo& env);

  Range observation;
  Range action;
  Range mask;  ///< This and `next_mask` are empty if the env has no masks.
  Range next_observation;
  Range next_mask;
  std::size_t reward;    ///< The discounted sum over the transition's steps.
  std::size_t discount;  ///< The weight of the next observation's value, which is 0 if the task ended.
  std::size_t count;
};

/// Whole episodes, one after another, as transitions of one step. Their actions are in the env's units, and their
/// discounts are 1, or 0 where the task ended.
struct LoggedSteps {
  TransitionColumns columns;
  std::vector<float> values{};
  std::vector<std::uint8_t> ended{};  ///< 1 for the last step of each episode.

  std::size_t count() const { return ended.size(); }
  const float* row(std::size_t step) const { return &values[step * columns.count]; }
};

/// Turns each row's steps into transitions of `n_step` steps, or fewer where an episode ends.
class TransitionWriter {
 public:
  /// What followed an action.
  struct Outcome {
    const float* observation;
    const float* mask;
    bool terminated;
    bool ended;
  };

  TransitionWriter(const TransitionColumns& columns, std::size_t rows, std::size_t n_step, double gamma);

  /// For each action: `begin`, then `add_reward` for each reward that belongs to it, then `end`. The last two do
  /// nothing for a row that has not acted in its episode.
  void begin(std::size_t row, const float* observation, const float* action, const float* mask);
  void add_reward(std::size_t row, float reward);
  void end(std::size_t row, const Outcome& outcome);

  /// After the envs have stepped: `add_reward`, and `end` if what followed the row's action is known by now.
  void record(std::size_t row, const EnvBuffers& buffers);

  /// The unfinished transitions, with an equal part for each row. Zeros mean that there are none.
  std::span<float> state() { return pending_; }

  /// The caller takes them from here.
  std::vector<float> finished;

 private:
  std::span<float> pending(std::size_t row) { return std::span(pending_).subspan(row * row_size_, row_size_); }

  TransitionColumns columns_;
  std::size_t n_step_;
  float gamma_;
  std::size_t row_size_;
  std::vector<float> pending_;  ///< For each row: how many there are, and then those transitions, oldest first.
};

}  // namespace rollick
