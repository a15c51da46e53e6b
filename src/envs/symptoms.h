#pragma once

// What both `rollick check` and the end of a run say about an env that gives nothing to learn from.

#include <fmt/format.h>

#include <string>

#include "core/moments.h"

namespace rollick {

inline std::string for_role(const std::string& role, const std::string& text) {
  return role.empty() ? text : fmt::format("for the role {}, {}", role, text);
}

/// A constant reward still says something if it is not 0 and the episodes differ in length.
inline bool are_flat(const Moments& rewards, const Moments& lengths) {
  return rewards.count > 0 && rewards.squares == 0 && (rewards.mean == 0 || lengths.squares == 0);
}

inline std::string flat_rewards_advice(double reward) {
  return fmt::format(
      "every reward was {:g}{}, so no action looked better than another. If the goal is too far to reach "
      "by chance, start from an easier version of the env with curriculum.stages",
      reward, reward == 0 ? "" : " and every episode had the same length");
}

inline std::string constant_observation_advice() {
  return "the observation never changed, so a policy cannot tell one step from another. Put the env's state in it; if "
         "only the time matters, network.architecture=gru can count the steps";
}

}  // namespace rollick
