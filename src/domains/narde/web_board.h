#pragma once

#include "commands/extensions.h"

namespace rollick {

CommandExtensions::WebBoard narde_web_board();

}  // namespace rollick
