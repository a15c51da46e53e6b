#pragma once

#include "core/ranks.h"

namespace rollick {

/// What the mpi module's `rollick_module` is given. The number goes up when Ranks changes.
struct TransportHost {
  const char* build = ROLLICK_VERSION " 1";
  Ranks* ranks = nullptr;  ///< For the module to set, unless it is of another build. It lives as long as the process.
};

}  // namespace rollick
