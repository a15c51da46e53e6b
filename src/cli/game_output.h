#pragma once

// What the game commands print on standard output: text for people, or one JSON object.

#include <string>
#include <vector>

#include "commands/games.h"
#include "commands/play.h"
#include "evaluate/team_match.h"

namespace rollick {

/// In JSON, these two give the entries of a list, with no brackets.
std::string describe_moves(const Rules& rules, std::span<const Position> positions, bool json);
std::string describe(const Analysis& analysis, const Rules& rules, std::span<const Position> positions, bool json);
std::string describe(const TeamMatch& match, const std::vector<std::string>& players, bool json);
std::string describe(const MatchResult& match, const std::vector<std::string>& players, bool json);

/// As JSON.
std::string describe(const PlayedGame& game);

}  // namespace rollick
