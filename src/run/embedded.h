#pragma once

#include <map>
#include <string_view>

namespace rollick {

/// Text by relative path.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

/// The files of configs/, which the build compiles in.
const EmbeddedFiles& embedded_configs();

}  // namespace rollick
