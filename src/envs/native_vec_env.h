#pragma once

#include <memory>

#include "envs/env_source.h"

namespace rollick {

/// A batch of an env that meets the Env concept.
std::unique_ptr<VecEnv> make_native_vec_env(std::shared_ptr<const detail::ErasedEnv> env, EnvInfo info,
                                            const EnvBatch& batch);

}  // namespace rollick
