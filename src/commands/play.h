#pragma once

#include <functional>
#include <optional>
#include <string>

#include "commands/play_session.h"

namespace rollick {

struct Terminal {
  std::function<void(const std::string&)> write;
  std::function<std::optional<std::string>()> read_line;  ///< Nothing at the end of the input.
};

/// Until the game is over or the person leaves. With `is_interactive`, a finished game can still be saved or taken
/// back.
void play_in_terminal(PlaySession& session, const Terminal& terminal, bool is_interactive);

}  // namespace rollick
