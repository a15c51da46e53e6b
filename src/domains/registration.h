#pragma once

// Each domain has one function that adds its envs, presets, benchmarks and commands to the engine. All are called once,
// when the library is loaded.

namespace rollick {

void register_narde();
void register_proofs();
void register_rocket_league();

}  // namespace rollick
