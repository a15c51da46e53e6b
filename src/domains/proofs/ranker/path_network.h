#pragma once

#include "domains/proofs/ranker/walk.h"
#include "domains/proofs/ranker/weights.h"

namespace rollick::ranker {

/// A path network's parameters, with the transposes that a backward pass needs.
struct Weights {
  Weights(const Shape& shape, std::span<const float> flat);

  /// Call it after `values` have changed.
  void transpose();

  Layout layout;
  Buffer<float> values;
  std::vector<Matrix> transposes;  ///< Of each stage's update, and then of the hidden layer.
};

/// Scores a query's answers by the paths that lead to them, on one thread. Each entity of the walk's beam has a state.
/// The state decides which links the walk follows from there, and passes along them to the next beam. No parameter
/// belongs to an entity. The weights and the index outlive it.
class PathNetwork {
 public:
  PathNetwork(const Weights& weights, const logic::LinkIndex& index, const WalkLimits& limits);

  void forward(const Question& question);

  /// These describe the last forward pass. A score is a logit against 0, which stands for "no answer is missing".
  std::span<const Term> candidates() const { return walk_.steps().back().beam; }
  std::span<const float> scores() const { return scores_; }
  const Walk& walk() const { return walk_; }

  struct Losses {
    double answer = 0;  ///< The cross-entropy of the kept answer, or of none if the walk has not reached it.
    double walk = 0;    ///< Minus the log of the walk's probability of that answer.
  };

  /// After a forward pass: adds the gradient of `answer + walk_weight * walk` to flat parameters' `gradient`.
  Losses backward(float walk_weight, float* gradient);

  /// The FLOP of all matrix products so far.
  double flop() const { return flop_; }

 private:
  /// Rows that grow as needed.
  class Scratch {
   public:
    MatrixView resize(std::size_t rows, std::size_t columns);
    MatrixView zeros(std::size_t rows, std::size_t columns);
    MatrixView view{};

   private:
    Buffer<float> values_;
  };

  /// What the forward pass leaves of a step for the backward pass.
  struct Activations {
    Scratch messages;  ///< [taken moves, width]
    Scratch inputs;    ///< [beam, 2 * width + scalar_inputs]: the sum of messages, the features, the scalars.
    Scratch updated;   ///< Before LayerNorm.
    Scratch statistics;
    Scratch gain;
    Scratch states;
    Indices feature_places;
    Indices feature_rows;
    std::vector<float> feature_weights;
  };

  ConstMatrixView weights_of(const Layout::Block& block) const { return block.in(weights_.values.data()); }
  std::span<const std::uint32_t> in_order(std::size_t count);
  void choose_moves(std::size_t step);
  void describe(std::size_t step);
  void update(std::size_t step);
  void score();

  void score_backward(float* gradient);
  void update_backward(std::size_t step, float* gradient);
  void step_backward(std::size_t step, float* gradient);

  const Weights& weights_;
  const Layout& layout_;
  std::size_t width_;
  Walk walk_;
  std::vector<Activations> activations_;
  Scratch hidden_;
  Scratch output_;
  std::vector<float> scores_;
  Indices in_order_;
  Indices zeros_;
  double flop_ = 0;

  // Gradients, each of the step that the backward pass has come to.
  std::vector<float> score_gradient_;
  Scratch state_gradient_;
  Scratch updated_gradient_;
  Scratch input_gradient_;
  Scratch message_gradient_;
  std::vector<float> place_gradient_;  ///< Of the log of each probability of the beam.
  std::vector<float> arc_gradient_;
  std::vector<float> move_gradient_;
};

}  // namespace rollick::ranker
