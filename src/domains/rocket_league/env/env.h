#pragma once

#include <memory>

#include "envs/env_source.h"

namespace rollick::rocket_league {

std::unique_ptr<EnvBuilder> make_builder();

}  // namespace rollick::rocket_league
