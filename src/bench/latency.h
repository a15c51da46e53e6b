#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rollick/runner.h"

namespace rollick {

/// A runner's latency on each network of the `latency` benchmark, by name. The first is the headline.
std::vector<std::pair<std::string, Latency>> network_latencies();

}  // namespace rollick
