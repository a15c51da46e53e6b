#pragma once

#include <string>
#include <vector>

#include "sweep/solve/plan.h"

namespace rollick {

/// How much one option explains of the order of the trials after the first round.
struct Importance {
  std::string option;     ///< Or "algorithm".
  std::string algorithm;  ///< Whose trials were compared; empty for all.
  double share;           ///< Of the variance of their ranks, less what so many values would explain by chance.
  double p_value;         ///< How often shuffled ranks give that share or more.
  std::string best;       ///< The value whose trials ranked highest; "default" for those that left the option alone.

  bool is_clear() const { return p_value < 0.05; }
};

/// The largest share first. An algorithm with too few trials is left out.
std::vector<Importance> importance_of_options(const std::vector<SolveTrial>& trials);

}  // namespace rollick
