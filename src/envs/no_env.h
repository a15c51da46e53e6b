#pragma once

#include <memory>

#include "envs/env_source.h"

namespace rollick {

/// In place of an env, for a run that learns from data alone. It has spaces, which its options give, but no batches.
std::unique_ptr<EnvBuilder> make_no_env_builder();

/// Has the spaces of `env`, and makes no batches.
EnvSource stand_in_for(const EnvInfo& env);

}  // namespace rollick
