#pragma once

#include <string>
#include <vector>

#include "envs/env_source.h"

namespace rollick {

/// The built-in envs whose spaces are fixed, then those from `register_env`.
std::vector<std::string> env_names();
std::vector<std::string> game_names();
std::vector<std::string> env_and_game_names();  ///< With `proof` too.

/// The name that runs store for an ENV argument: a plug-in's path becomes absolute.
std::string full_env_name(const std::string& name);

/// The last part of a name, without the module or folder, and fit to be part of a folder's name.
std::string short_env_name(const std::string& name);

/// A registered env, a plug-in or a gym: env. It loads no code yet. Throws InputError for an unknown name.
EnvChoice choose_env(const std::string& name);

/// A registered env or a plug-in, built with its default options. Throws InputError.
EnvSource find_env(const std::string& name);

}  // namespace rollick
