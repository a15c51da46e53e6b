#pragma once

#include <string>

#include "core/profiler.h"

namespace rollick {

/// Chrome's trace JSON, which Perfetto opens.
std::string chrome_trace(const Trace& trace);

/// One line for each stack of zones, "outer;inner MICROSECONDS", as flame-graph tools read.
std::string folded_stacks(const Profile& profile);

}  // namespace rollick
