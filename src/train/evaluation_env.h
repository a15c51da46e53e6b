#pragma once

#include <memory>

#include "train/setup.h"

namespace rollick {

/// The env of eval.env and eval.env_options, or null if neither is set. It makes eval.env a full name. `builder`, if
/// there is one, makes the env in place of that name. Throws InputError unless the setup's policies can play there.
std::unique_ptr<ConfiguredEnv> open_evaluation_env(const Setup& setup, EvalOptions& eval,
                                                   const std::shared_ptr<EnvBuilder>& builder);

}  // namespace rollick
