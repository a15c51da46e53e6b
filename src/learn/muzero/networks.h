#pragma once

#include <vector>

#include "learn/muzero/options.h"
#include "nn/backend.h"
#include "policy/world_model.h"

namespace rollick {

/// The columns of a row to learn from: a position, and the events that followed it. A target that is all zeros is
/// absent.
struct UnrollColumns {
  /// The position itself, or the state after one more event.
  struct Stage {
    std::size_t event = 0;  ///< This and the next two are inputs.
    /// With learned codes, at an afterstate: what chance led to. That is the next observation, whether the episode
    /// ended, and each seat's reward. `has_transition` flags the rows that have one.
    Range transition{};
    std::size_t has_transition = 0;
    Range policy{};
    Range value{};  ///< For each seat, from the mover's on.
    Range turn{};
    Range chance{};
    Range reward{};
    Range observation{};  ///< An input. After an event, it is there only for a consistency loss.
    std::size_t has_observation = 0;
  };

  UnrollColumns(const WorldModel::Shape& shape, std::size_t observation_size, const MuZeroOptions& options);

  Range observation;
  Range mask;     ///< Of the position's legal moves.
  Range no_code;  ///< Zeros.
  std::vector<Stage> stages;
  std::size_t inputs = 0;
  std::size_t count = 0;
};

/// MuZero's graphs. They are made of the same four parts, whose parameters they share by name: the representation, the
/// dynamics, the prediction, and perhaps an encoder of chance.
struct MuZeroNetworks {
  MuZeroNetworks(const MuZeroOptions& options, const WorldModel::Shape& model_shape, const EnvSpec& env);

  /// The policy that has these parameters of `unrolled`.
  Policy policy(std::span<const float> parameters, const std::string& search) const;

  /// The reverse. The observation decoder is in no policy, and starts afresh.
  std::vector<float> parameters_in(const Policy& policy, std::uint64_t seed) const;

  WorldModel::Shape shape;
  EnvSpec spaces;
  UnrollColumns columns;
  NetworkSpec first;
  NetworkSpec dynamics;
  NetworkSpec encoder;
  NetworkSpec unrolled;
  std::vector<Loss> losses;
  std::vector<std::string_view> loss_names;  ///< The metric that each counts towards.
};

}  // namespace rollick
