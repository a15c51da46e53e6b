#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nn/backend.h"
#include "policy/action_map.h"
#include "policy/normalizer.h"
#include "rollick/random.h"
#include "rollick/spaces.h"

namespace rollick {

struct Policy;

/// Normalises raw observations, runs the network and chooses actions, on one thread. Training, evaluation and serving
/// all act through it. `rows` is the most that one call may have.
class Actor {
 public:
  /// The network outputs that acting needs. Side by side, they hold the logits of the discrete parts, then the means of
  /// the real numbers, then their log deviations. The `inference` of an actor gives these, then the state's if there
  /// are any, then `extra_outputs` more numbers.
  static std::vector<std::string> outputs_for(const ActionSpace& actions);
  static std::vector<std::string> outputs_for(const ActionSpace& actions, const NetworkSpec& network);

  /// The width of the first of those two lists.
  static std::size_t output_width(const ActionSpace& actions);

  /// `normalizer` must outlive the actor.
  Actor(const EnvSpec& env, const Normalizer& normalizer, std::unique_ptr<Inference> inference, std::size_t rows,
        std::size_t extra_outputs = 0, std::size_t state_size = 0, ActionMap map = {});

  /// For a policy, which must outlive it.
  Actor(const Policy& policy, const EnvSpec& env, std::size_t rows);

  /// Hands a SharedBatch the observations of the next `act` or `predict`, which has no items.
  void start(ConstMatrixView observations);

  /// `observations` is padded. `masks` is [rows, choices], or empty. Each row samples with its own generator; with no
  /// generators, each takes its likeliest action. Throws Error if the network gives a number that is not finite.
  /// With `items`, an action is the place of one among those of its row.
  void act(ConstMatrixView observations, ConstMatrixView masks, std::span<Random> randoms, const Items& items = {});

  /// The first half of sampling: it only fills `outputs`.
  void predict(ConstMatrixView observations, ConstMatrixView masks);

  /// `act` with no generators, for a caller that judges each row by `overflowed`. It throws nothing.
  void take_likeliest(ConstMatrixView observations, ConstMatrixView masks);
  bool overflowed(std::size_t row) const;
  const float* outputs_of(std::size_t row) const { return outputs_by_row_[row]; }

  /// Rows that are `acting`, or all if that is empty, keep the state that the last `act` led to.
  void commit_states(std::span<const std::uint8_t> acting = {});
  void reset_state(std::size_t row) {
    std::fill_n(states_.data() + row * state_outputs_.count, state_outputs_.count, 0.0F);
  }
  std::span<float> states() { return states_; }  ///< [rows, state size]. An episode starts from zeros.

  /// What the network would see for these observations, which are those of the rows from `first` on. It replaces
  /// `inputs`.
  ConstMatrixView prepare(ConstMatrixView observations, std::size_t first = 0);

  ConstMatrixView actions() const { return actions_.view().top(rows_); }  ///< [rows, action size], ready for the env.
  ConstMatrixView inputs() const { return inputs_; }                      ///< What the network saw.

  // The next four are filled only by sampling.
  ConstMatrixView samples() const {
    return samples_.view().left(rows_);
  }  ///< [action size, rows], with real numbers in the network's units and not clipped.
  const float* log_probabilities() const { return log_probabilities_[0]; }
  /// [outputs, rows], with log-probabilities in the place of logits.
  ConstMatrixView outputs() const { return outputs_.view().left(rows_); }
  const float* last_output() const { return outputs_[outputs_.rows() - 1]; }

 private:
  void begin(ConstMatrixView observations);
  MatrixView planar_outputs();
  void draw_choices(std::span<Random> randoms);
  void draw_gaussians(std::span<Random> randoms);
  void choose_items(ConstMatrixView observations, const Items& items, std::span<Random> randoms);

  ActionSpace space_;
  ActionMap map_;
  const Normalizer& normalizer_;
  std::unique_ptr<Inference> inference_;
  std::size_t rows_ = 0;  ///< Of the last call.
  Matrix normalized_;
  Range state_outputs_;
  Buffer<float> states_;
  Buffer<float> next_states_;
  Matrix with_states_;
  ConstMatrixView inputs_;
  bool started_ = false;
  Matrix actions_;
  Matrix outputs_by_row_;
  Buffer<float> scores_;
  Matrix outputs_;  ///< This and those below are planar, and are allocated by the first call that needs them.
  Matrix masks_;
  Matrix samples_;
  Matrix uniforms_;
  Matrix log_probabilities_;
};

}  // namespace rollick
