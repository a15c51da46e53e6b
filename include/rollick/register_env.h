#pragma once

#include <memory>
#include <string>
#include <utility>

#include "rollick/detail/env_adapter.h"
#include "rollick/env.h"

namespace rollick {

/// Makes `env` known under `name` to `train`, `resume` and `evaluate` in this process.
/// Throws InputError if the name is taken or the env's spec is not valid.
template <Env E>
void register_env(const std::string& name, E env) {
  detail::register_erased_env(name, std::make_shared<detail::EnvAdapter<E>>(std::move(env)));
}

}  // namespace rollick
