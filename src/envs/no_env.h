#pragma once

#include <memory>

#include "envs/env_source.h"

namespace rollick {

/// In place of an env, for a run that learns from data alone. It has spaces, which its options give, but no batches.
std::unique_ptr<EnvBuilder> make_no_env_builder();

}  // namespace rollick
