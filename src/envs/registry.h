#pragma once

#include <string>
#include <vector>

#include "envs/env_source.h"

namespace rollick {

/// The built-in envs, then those from `register_env`.
std::vector<std::string> env_names();

/// The env with its default options. Throws InputError for an unknown name.
EnvSource find_env(const std::string& name);

}  // namespace rollick
