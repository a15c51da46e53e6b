#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "evaluate/players.h"

namespace rollick {

struct Terminal {
  std::function<void(const std::string&)> write;
  std::function<std::optional<std::string>()> read_line;  ///< Nothing at the end of the input.
};

struct PlayedGame {
  std::vector<std::string> moves;
  std::vector<float> returns;  ///< For each seat. Empty if the person left before the end.
};

/// A person in `seat`, from 0, against `strategy` in all others. Throws InputError if there is no such seat.
PlayedGame play_person(const Rules& rules, const Strategy& strategy, std::size_t seat, std::uint64_t seed,
                       const Terminal& terminal);

}  // namespace rollick
