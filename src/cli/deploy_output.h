#pragma once

#include <string>

#include "commands/distill.h"
#include "commands/export.h"

namespace rollick {

std::string describe(const Exported& exported, bool json);
std::string describe(const Distilled& distilled, bool json);

}  // namespace rollick
