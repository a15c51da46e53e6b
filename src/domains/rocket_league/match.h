#pragma once

#include <string>
#include <vector>

#include "evaluate/team_match.h"

namespace rollick::rocket_league {

/// Each player is a RUN or `random`. The env has the first RUN's options, under the env.* settings given. Throws
/// InputError if two RUNs differ in their Interface options.
TeamMatch match_bots(const std::array<std::string, 2>& players, const std::vector<Setting>& given,
                     const MatchPlan& plan, ThreadPool& threads);

}  // namespace rollick::rocket_league
