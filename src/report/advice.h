#pragma once

#include <string>

#include "report/run_profile.h"

namespace rollick {

struct Advice {
  std::string bottleneck;  ///< "env", "network", "table", "batch size", "evaluation" or "saving".
  std::string text;        ///< What was measured, and the option that would help.
};

/// Looks at where the main thread worked, since the others only follow it.
Advice advise(const RunProfile& run);

}  // namespace rollick
