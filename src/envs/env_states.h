#pragma once

#include <memory>
#include <string>

#include "core/spaces.h"
#include "envs/vec_env.h"
#include "rollick/detail/env_adapter.h"

namespace rollick {

/// The states, generators and step counts of some envs that meet the Env concept. Whoever holds it decides when an env
/// is reset. Each matrix that it is given has a row for every env.
class EnvStates {
 public:
  /// No env has a state until it is reset.
  EnvStates(std::shared_ptr<const detail::ErasedEnv> env, const EnvInfo& info, std::size_t count);

  void seed(std::size_t index, const Random& random) { randoms_[index] = random; }
  void reset(std::size_t index);

  /// `actions` has tight rows.
  void step(Range envs, ConstMatrixView actions);
  const Outcome& outcome(std::size_t index) const { return outcomes_[index]; }
  bool truncated(std::size_t index) const { return elapsed_[index] == max_steps_; }

  void observe(Range envs, MatrixView observations) const;

  /// Does nothing if `masks` is empty.
  void mask(Range envs, MatrixView masks) const;

  std::string_view bytes(std::size_t index) const { return {&states_[index * state_size_], state_size_}; }
  std::string save() const;
  void load(std::string_view records);

 private:
  template <typename Self, typename Visit>
  static void for_each_field(Self& self, const Visit& visit);

  std::shared_ptr<const detail::ErasedEnv> env_;
  ObservationColumns columns_;
  std::size_t state_size_;
  std::int64_t max_steps_;
  Buffer<char> states_;
  Buffer<Random> randoms_;
  Buffer<std::int64_t> elapsed_;
  std::size_t discrete_parts_;
  Buffer<int> choices_;
  Buffer<Outcome> outcomes_;
  std::unique_ptr<bool[]> legal_;
};

}  // namespace rollick
