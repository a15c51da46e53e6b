#pragma once

#include <string>
#include <vector>

#include "core/options.h"
#include "domains/rocket_league/rules/parts.h"

namespace rollick::rocket_league {

inline constexpr const char* env_name = "rocket-league";

/// How a policy observes and acts in the game. Training and the bot both read these options.
struct Interface {
  std::string observation = "default";
  std::size_t padding = 3;
  bool masks = true;
  std::size_t tick_skip = 8;
  std::size_t action_delay = 1;

  void declare(Options& options);

  /// Throws InputError if the options do not agree.
  Observation checked_observation() const;
};

struct MatchOptions {
  Interface interface {};
  std::size_t team_size = 1;
  std::string start = "mixed";
  bool goal_ends = true;
  double no_touch_seconds = 30;
  Named<double> rewards{};  ///< A weight for every term that there is.
  std::vector<std::string> zero_sum{};
  double team_spirit = 0;
  std::string meshes{};

  void declare(Options& options);
};

}  // namespace rollick::rocket_league
