#pragma once

// The reward terms, observations and starts that there are, by name.

#include <string>
#include <utility>
#include <vector>

#include "rollick/rocket_league.h"

namespace rollick::rocket_league {

template <typename Part>
using Named = std::vector<std::pair<std::string, Part>>;

Named<RewardTerm> built_in_rewards();
Named<Start> built_in_starts();

/// With room for `padding` cars in each team. Of more, they show the nearest.
Named<Observation> built_in_observations(std::size_t padding);

/// The built-in parts, then the user's.
Named<RewardTerm> all_rewards();
Named<Start> all_starts();
Named<Observation> all_observations(std::size_t padding);

/// Puts the state's cars, which are blue's and then orange's, on kickoff places.
void kick_off(State& state, Random& random);

template <typename Part>
std::vector<std::string> names_in(const Named<Part>& parts) {
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const auto& part : parts) names.push_back(part.first);
  return names;
}

[[noreturn]] void refuse_part(const std::string& option, const std::string& name,
                              const std::vector<std::string>& known);

/// Throws InputError, which names the option.
template <typename Part>
Part part_named(const Named<Part>& parts, const std::string& option, const std::string& name) {
  for (const auto& part : parts) {
    if (part.first == name) return part.second;
  }
  refuse_part(option, name, names_in(parts));
}

}  // namespace rollick::rocket_league
