#pragma once

#include <string>

#include "sweep/solve/solution.h"

namespace rollick {

std::string describe(const Solution& solution, bool json);
std::string next_command(const Solution& solution);

}  // namespace rollick
