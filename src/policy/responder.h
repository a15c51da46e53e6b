#pragma once

#include <cstdint>
#include <optional>

#include "core/observation_check.h"
#include "policy/actor.h"
#include "policy/policy.h"

namespace rollick {

/// A policy's actions for observations that a user hands over, any number at a time, on one thread.
class Responder {
 public:
  /// `policy` must outlive it.
  explicit Responder(const Policy& policy);

  /// `masks` may be empty. With a seed it samples, and without one it takes the likeliest action. A recurrent policy
  /// reads a row of `states` for each observation, and leaves the next there. Throws InputError.
  void act(ConstMatrixView observations, ConstMatrixView masks, std::optional<std::uint64_t> seed, MatrixView actions,
           MatrixView states = {});

 private:
  /// An actor has a fixed number of rows.
  struct Seat {
    Seat(const Policy& policy, std::size_t rows);

    Actor actor;
    Matrix observations;
    Matrix masks;
    std::vector<Random> randoms;
  };

  void check(ConstMatrixView observations, ConstMatrixView masks) const;

  const Policy& policy_;
  ObservationCheck check_;
  Seat single_;
  Seat tile_;
};

}  // namespace rollick
