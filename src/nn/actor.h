#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nn/backend.h"
#include "nn/normalizer.h"
#include "rollick/random.h"
#include "rollick/spaces.h"

namespace rollick {

/// Takes a fixed number of raw observations to actions, on one thread. Training and evaluation both act through it.
class Actor {
 public:
  /// The network outputs that acting needs. The `inference` of an actor gives these, then `extra_outputs` more numbers.
  static std::vector<std::string> outputs_for(const ActionSpace& actions);

  /// `normalizer` must outlive the actor.
  Actor(const EnvSpec& env, const Normalizer& normalizer, std::unique_ptr<Inference> inference, std::size_t rows,
        std::size_t extra_outputs = 0);

  /// `observations` is padded. `masks` is [rows, choices], or empty. Each row samples with its own generator; with no
  /// generators, each takes its likeliest action. Throws Error if the network gives a number that is not finite.
  /// With `items`, an action is the place of one among those of its row.
  void act(ConstMatrixView observations, ConstMatrixView masks, std::span<Random> randoms, const Items& items = {});

  ConstMatrixView actions() const { return actions_; }  ///< [rows, action size], ready for the env.
  ConstMatrixView inputs() const { return inputs_; }    ///< What the network saw.
  ConstMatrixView samples() const { return samples_; }  ///< [action size, rows], not clipped to a box's bounds.
  const float* log_probabilities() const { return log_probabilities_[0]; }
  const float* last_output() const { return outputs_[outputs_.rows() - 1]; }

 private:
  void choose(ConstMatrixView masks, std::span<Random> randoms);
  void draw_gaussians(std::span<Random> randoms);
  void choose_items(const Items& items, std::span<Random> randoms);

  ActionSpace space_;
  const Normalizer& normalizer_;
  std::unique_ptr<Inference> inference_;
  Matrix normalized_;
  ConstMatrixView inputs_;
  Matrix actions_;
  Buffer<float> scores_;
  Matrix outputs_;  ///< This and those below are planar.
  Matrix masks_;
  Matrix samples_;
  Matrix uniforms_;
  Matrix log_probabilities_;
};

}  // namespace rollick
