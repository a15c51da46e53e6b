#pragma once

#include <memory>
#include <string>

#include "envs/env_source.h"

namespace rollick {

/// Whether an ENV argument is the path of a plug-in.
bool is_plugin_path(const std::string& name);

/// It loads the plug-in when it builds, not before.
std::unique_ptr<EnvBuilder> make_plugin_builder(const Path& path);

}  // namespace rollick
