#pragma once

#include "core/embedded.h"

namespace rollick {

/// The config files that are compiled in, by paths such as "ppo/cartpole.toml": those of configs/, and the registered.
const EmbeddedFiles& presets();
void register_presets(const EmbeddedFiles& files);

}  // namespace rollick
