#pragma once

#include <string>
#include <vector>

#include "core/os/files.h"

namespace rollick {

/// `words` are ALGO and ENV, or neither, and options. Prints each table as it is ready, and returns the rest of the
/// output.
std::string tune_command(const std::vector<std::string>& words, const Path& config, bool json);

}  // namespace rollick
