#pragma once

// Whole games as text. docs/games.md gives the format.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/files.h"
#include "games/recorded_game.h"

namespace rollick {

struct GameRecord {
  std::vector<GameEvent> events{};
  std::vector<std::string> players{};  ///< For each seat. Any may be empty.
  std::vector<float> returns{};        ///< Empty if the game has no result.
  std::size_t opening = 0;             ///< The first moves, which were random.
  std::string forfeit{};               ///< Why the game ended early.
};

std::string record_text(const Rules& rules, const GameRecord& record);

/// These two replay every game, and throw InputError, naming the line, for a fault or for a file with no game.
std::vector<GameRecord> parse_records(const Rules& rules, std::string_view bytes, const std::string& source);
std::vector<GameRecord> read_records(const Rules& rules, const Path& path);

/// Throws InputError unless records can be written there, and would replace nothing but earlier records.
void check_record_path(const Path& path);

}  // namespace rollick
