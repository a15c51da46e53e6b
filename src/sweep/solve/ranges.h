#pragma once

// Which algorithms `solve` tries on an env, and with which values. docs/solve.md lists them.

#include <string>
#include <vector>

#include "sweep/solve/env_traits.h"

namespace rollick {

/// What the ranges are fitted to, besides the env.
struct TrialSize {
  bool are_steps_dear;  ///< The env's steps cost far more than learning from them, or the budget counts them.
  double first_steps;   ///< What a trial takes in the first round, if it learns as cheaply as PPO does.
};

/// In the order in which they take turns at the trials, so one may come twice. The first is the one to beat.
std::vector<std::string> suited_algorithms(const EnvTraits& env, bool are_steps_dear);

struct Ranges {
  std::vector<std::string> fitted;  ///< As key=value: what even the first trial changes, so that it fits its time.
  std::vector<std::string> axes;    ///< As Axis takes them.
};

Ranges built_in_ranges(const std::string& algorithm, const EnvTraits& env, const TrialSize& size);

}  // namespace rollick
