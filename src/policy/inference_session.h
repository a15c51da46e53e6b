#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/observation_check.h"
#include "core/spaces.h"
#include "policy/actor.h"
#include "policy/offsets.h"

namespace rollick {

/// One decision's arguments. `mask` and `state` may be empty.
template <typename Flag>
struct Request {
  std::span<const float> observation;
  std::span<float> action;
  std::span<const Flag> mask;
  std::span<float> state;
  /// If there are any, `observation` has only the other fields. If not, it has all fields' numbers in their order.
  std::span<const std::uint8_t> bytes{};
};

/// The arguments of Runner::act.
using ActCall = Request<std::uint8_t>;

/// What a policy takes and gives. It never changes, so threads share it.
struct Signature {
  /// With default `given` offsets, the policy takes and gives the engine's own numbers. Throws InputError, starting
  /// with `source`, for a policy that cannot act on an observation alone.
  Signature(const Policy& policy, const std::string& source, Offsets given = {});

  /// Throws InputError for a wrong size.
  void check_sizes(const ActCall& call) const;

  EnvSpec spaces;
  ObservationColumns columns;
  std::size_t action_width;
  std::size_t choices;
  std::size_t state_size;
  bool masked;
  bool is_table;
  bool is_greedy;
  Offsets offsets;
  ObservationCheck check;
  Normalizer normalizer;
  ActionMap action_map;
};

/// Answers a user's observations on one thread: it checks them, and acts through an Actor. It allocates nothing
/// once it has warmed up. Unless it samples, no call depends on the calls before it.
class InferenceSession {
 public:
  /// `signature` must outlive it. `inference` gives Actor::outputs_for, and then `extra_outputs` numbers. One pass
  /// takes up to `rows` requests.
  InferenceSession(const Signature& signature, std::unique_ptr<Inference> inference, std::size_t rows,
                   std::size_t extra_outputs = 0);

  /// From now on `run` samples, with generators of this seed and stream. Throws InputError if the policy is greedy.
  void sample_from(std::uint64_t seed, std::uint64_t stream);

  /// Takes a request whose sizes are right. Throws InputError, and the row is then harmless to run.
  template <typename Flag>
  void put(std::size_t row, const Request<Flag>& request);

  /// Runs the first `rows`. With no generators, here or from `sample_from`, each takes its likeliest action.
  void run(std::size_t rows, std::span<Random> randoms = {});

  /// Writes the request's action and next state. Throws Error if the network overflowed in this row.
  template <typename Flag>
  void take(std::size_t row, const Request<Flag>& request);

  /// All three steps, for any number of rows in ObservationColumns. `masks` may be empty. With a seed it samples. A
  /// recurrent policy reads a row of `states` for each observation, and leaves the next there. With no
  /// seed, `see_outputs` gets all that the network gave for each row.
  void act(ConstMatrixView observations, ConstMatrixView masks, std::optional<std::uint64_t> seed, MatrixView actions,
           MatrixView states = {}, const std::function<void(std::size_t row, const float* outputs)>& see_outputs = {});

  /// Runs every row on an observation that leaves no entity out and few weights unread.
  void warm_up();

  /// The memory of the session's own buffers.
  std::size_t bytes() const;

 private:
  /// Throws InputError.
  void split_fields(std::span<const float> all, float* row) const;

  const Signature& signature_;
  Actor actor_;
  Matrix observations_;
  Matrix masks_;
  std::vector<std::uint8_t> has_mask_;
  std::vector<Random> randoms_;
  bool sampled_ = false;
};

}  // namespace rollick
