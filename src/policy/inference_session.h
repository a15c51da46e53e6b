#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/observation_check.h"
#include "nn/native/weights.h"
#include "policy/offsets.h"

namespace rollick {

/// The arguments of Runner::act.
struct ActCall {
  std::span<const float> observation;
  std::span<float> action;
  std::span<const std::uint8_t> mask;
  std::span<float> state;
};

/// What acting needs of a policy. It never changes, so threads share it.
struct ServedPolicy {
  /// Throws InputError, starting with `source`.
  ServedPolicy(const Policy& policy, const std::string& source);

  /// Throws InputError for a wrong size.
  void check_sizes(const ActCall& call) const;

  EnvSpec spaces;
  std::string layout;
  std::size_t observed;
  std::size_t acted;
  std::size_t choices;
  std::size_t state_size;
  bool masked;
  Offsets offsets;
  ObservationCheck check;
  Normalizer normalizer;
  std::vector<std::string> outputs;  ///< The policy, then the states.
  Network table;                     ///< Either this, or the next.
  std::shared_ptr<const native::Weights> weights;
};

/// One thread's room for answering up to so many calls in one pass. Once made, it allocates nothing.
class InferenceSession {
 public:
  /// `policy` must outlive it.
  InferenceSession(const ServedPolicy& policy, std::size_t rows);

  /// Takes a call whose sizes are right. Throws InputError.
  void put(std::size_t row, const ActCall& call);

  void run(std::size_t rows);

  /// Throws Error if the network has overflowed.
  void take(std::size_t row, const ActCall& call) const;

  /// Runs every row on an observation that leaves no entity out and few weights unread.
  void warm_up();

  std::size_t bytes() const;

 private:
  const ServedPolicy& policy_;
  std::unique_ptr<Inference> inference_;
  Matrix raw_;
  Matrix normalized_;
  Matrix inputs_;
  Matrix outputs_;
};

}  // namespace rollick
