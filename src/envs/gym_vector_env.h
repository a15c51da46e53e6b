#pragma once

#include <cstdint>
#include <span>

#include "envs/env_source.h"
#include "envs/env_states.h"

namespace rollick {

/// Native envs for someone else's learner, by Gymnasium's rules. Every matrix has a tight row for each env. Bad input
/// throws InputError, and changes nothing.
class GymVectorEnv {
 public:
  /// `env` meets the Env concept. Each env must be reset before the first step.
  GymVectorEnv(const EnvSource& env, std::size_t count);

  const EnvInfo& info() const { return info_; }
  std::size_t count() const { return phases_.size(); }

  void seed(std::size_t env, const Random& random) { states_.seed(env, random); }
  void reset(std::span<const bool> which);

  struct Results {
    float* rewards;
    bool* terminated;
    bool* truncated;
  };

  /// With `restart`, an env whose episode ended in the step before is reset instead of stepped.
  void step(ConstMatrixView actions, bool restart, const Results& out);

  /// `masks` may be empty.
  void observe(MatrixView observations, MatrixView masks) const;

 private:
  enum class Phase : std::uint8_t { new_made, playing, ended };

  void take(ConstMatrixView actions, bool restart);
  void check_choices(std::size_t env);
  void check_started() const;

  EnvInfo info_;
  EnvStates states_;
  std::vector<Phase> phases_;
  Matrix actions_;
  Matrix masks_;
};

}  // namespace rollick
