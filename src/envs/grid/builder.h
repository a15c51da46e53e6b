#pragma once

#include <memory>
#include <string>

#include "envs/env_source.h"
#include "envs/grid/grid.h"

namespace rollick {

/// A grid env whose options start at this built-in map and these rules.
std::unique_ptr<EnvBuilder> make_grid_builder(std::string map, const GridRules& rules);

}  // namespace rollick
