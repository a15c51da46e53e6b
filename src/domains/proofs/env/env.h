#pragma once

#include <memory>

#include "envs/env_source.h"

namespace rollick {

/// The `proof` env. An episode resolves one query until it is proved or given up.
std::unique_ptr<EnvBuilder> make_proof_builder();

}  // namespace rollick
