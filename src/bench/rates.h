#pragma once

// What the search's benchmarks measure besides a run: the bare networks, and a game's bare rules. All on one thread.

#include "envs/env_source.h"
#include "policy/policy.h"
#include "search/model.h"

namespace rollick {

/// Rows a second through the policy's networks alone, in full batches of real positions, in the mix that `counts` had.
double bare_network_rate(const Policy& policy, const Rules& rules, const SearchCounts& counts);

/// Moves a second of random play, with chance and a mask of the legal moves for each; and, with `observing`, the
/// observation.
double game_step_rate(const Rules& rules, bool observing);

struct ItemStepRate {
  double steps_per_second = 0;
  double mean_items = 0;
};

/// Of 64 training envs on one thread, each of which takes any of its items with equal chance.
ItemStepRate item_step_rate(const EnvSource& env);

}  // namespace rollick
