#pragma once

// What the game commands print on standard output: text for people, or one JSON object.

#include <string>
#include <vector>

#include "commands/games.h"
#include "commands/play.h"
#include "evaluate/team_match.h"

namespace rollick {

std::string describe_moves(const Rules& rules, const std::vector<Position>& positions, bool json);
std::string describe(const Analysis& analysis, const Rules& rules, const std::vector<Position>& positions, bool json);
std::string describe(const TeamMatch& match, const std::vector<std::string>& players, bool json);
std::string describe(const MatchResult& match, const std::vector<std::string>& players, bool json);

/// As JSON.
std::string describe(const PlayedGame& game);

}  // namespace rollick
