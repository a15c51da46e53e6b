#pragma once

#include <string>

namespace rollick {

/// The end of `train --help`: the options that apply to this algorithm and env, or else how to see them.
std::string options_help(const std::string& algorithm, const std::string& env);

}  // namespace rollick
