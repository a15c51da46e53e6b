#pragma once

#include <string>

#include "commands/distill.h"
#include "commands/export.h"
#include "rollick/rocket_league.h"

namespace rollick {

std::string describe(const Exported& exported, bool json);
std::string describe(const Distilled& distilled, bool json);
std::string describe(const rocket_league::BotResult& bot, bool json);
std::string describe_bot_folder(const Path& config, bool json);

}  // namespace rollick
