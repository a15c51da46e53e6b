#pragma once

#include <memory>
#include <vector>

#include "nn/backend.h"
#include "policy/policy.h"
#include "search/model.h"

namespace rollick {

/// MuZero's networks as a model to search. Only a root comes from outside, with its legal moves. Values and rewards are
/// in units of the model's limit, so that they lie within -1 to 1.
class LearnedModel final : public Model {
 public:
  /// It has room for `roots` roots and `room` queued leaves, and no networks until `load`. A root's logits are divided
  /// by `temperature`.
  LearnedModel(const WorldModel::Shape& shape, std::size_t observation_size, std::size_t roots, std::size_t room,
               float temperature = 1);

  static std::size_t state_size(const WorldModel::Shape& shape) {
    return sizeof(float) * shape.latent + sizeof(Header);
  }
  std::size_t state_size() const override { return state_size(shape_); }
  std::size_t players() const override { return shape_.seats; }

  /// Takes a copy of the networks of a policy that has a model of this shape. Later calls must bring the same
  /// layers on the same device.
  void load(const Policy& policy);

  /// Each root's row. A mask is 1 where a move is legal.
  MatrixView observations() { return observations_; }
  MatrixView masks() { return masks_; }

  /// Passes the first `count` observations through the first network.
  void represent(std::size_t count);

  /// The state to start a tree from, which holds until the next call. `seat` is to move there.
  std::span<const char> root(std::size_t row, int seat);

  Answer open(Leaf& leaf, Step step, Random& random) override;
  void evaluate() override;

  /// The seconds that the networks alone take for a root and for a leaf, in full batches of the rows that they last
  /// had.
  std::pair<double, double> time_networks(double seconds);

 private:
  /// Follows the latent in a state.
  struct Header {
    std::uint32_t seat;  ///< The mover, or else the last mover.
    std::uint32_t row;   ///< Of a root.
  };

  Header header_of(const Leaf& leaf) const;
  void run(Inference& network, ConstMatrixView inputs, MatrixView outputs);
  void take_state(Leaf& leaf, const float* outputs, std::size_t seat) const;
  void describe(Leaf& leaf, const float* outputs) const;

  WorldModel::Shape shape_;
  float temperature_;
  Support support_;
  Range policy_;  ///< This and the next four are columns of the outputs, after the latent.
  Range value_;
  Range turn_;
  Range chance_;
  Range reward_;
  std::unique_ptr<Inference> first_;
  std::unique_ptr<Inference> dynamics_;
  Matrix observations_;
  Matrix masks_;
  Matrix roots_;
  Matrix steps_;
  Matrix outputs_;
  Buffer<char> root_state_;
  std::vector<Leaf*> queued_;
};

}  // namespace rollick
