#pragma once

// What the game commands print on standard output: text for people, or one JSON object.

#include <string>
#include <vector>

#include "commands/games.h"
#include "commands/review.h"
#include "evaluate/team_match.h"
#include "evaluate/tournament.h"

namespace rollick {

/// In JSON, these two give the entries of a list, with no brackets.
std::string describe_moves(const Rules& rules, std::span<const Position> positions, bool json);
std::string describe(const Analysis& analysis, const Rules& rules, std::span<const Position> positions, bool json);
std::string describe(const TeamMatch& match, const std::vector<std::string>& players, bool json);
std::string describe(const MatchResult& match, const std::vector<std::string>& players, bool json);

std::string describe(const Tournament& tournament, const std::string& game, const std::vector<std::string>& players,
                     bool json);

/// In JSON, one entry of a list. As text, it goes on from "Game N".
std::string describe(std::span<const ReviewedMove> moves, const Rules& rules, const GameRecord& record, bool json);

/// As JSON.
std::string describe(const Rules& rules, const GameRecord& game);

}  // namespace rollick
