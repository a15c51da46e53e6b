#pragma once

#include <functional>
#include <string>

#include "envs/env_source.h"

namespace rollick {

/// Whether a layer over one of the env's images may be too large for any network, whatever the memory.
bool has_huge_image(const EnvInfo& env);

/// Such as "shrink screen from 4000 by 3000 to 640 by 480, which fits": about the largest size for which `fits` holds,
/// given an env that has only the spaces. Empty if the env has no image, or no size is small enough.
std::string advice_to_shrink(const EnvInfo& env, const std::function<bool(const EnvSource&)>& fits);

}  // namespace rollick
