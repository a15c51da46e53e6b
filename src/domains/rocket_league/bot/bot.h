#pragma once

#include <string>

#include "core/os/files.h"

namespace rollick::rocket_league {

/// Writes a policy and a bot.toml into a new or empty folder, and returns the path of bot.toml. Throws InputError.
Path write_bot_folder(const Path& run, const Path& folder, std::string agent_id);

}  // namespace rollick::rocket_league
