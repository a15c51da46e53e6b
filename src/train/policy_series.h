#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "train/run_folder.h"

namespace rollick {

/// Keeps a policy's file and its sample games in a run's series. Past 12 policies, the one whose neighbours are closest
/// goes, with its games, so the series stays spread over the whole run.
void add_to_series(const RunFiles& run, std::int64_t steps, std::string_view policy, std::string_view games);

/// The policies of the series in this folder, the oldest first; none for any other path.
std::vector<Path> policy_series(const Path& folder);

}  // namespace rollick
