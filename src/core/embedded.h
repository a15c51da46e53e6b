#pragma once

#include <map>
#include <string_view>

namespace rollick {

/// Text files that the build compiled in, by relative path. See cmake/embed.cmake.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

}  // namespace rollick
