#pragma once

#include "commands/extensions.h"
#include "core/embedded.h"

namespace rollick {

/// The files of src/commands/web/page/, which the build compiles in.
const EmbeddedFiles& embedded_play_page();

/// The game's own board, or else the plain one.
CommandExtensions::WebBoard web_board_for(const Rules& rules);

}  // namespace rollick
