#pragma once

#include <cstdint>

#include "core/matrix.h"

namespace rollick {

enum class BoardOperation { rotation, blocks, actions };

/// One of Narde's batched operations, on tight rows that have been checked. steps.h has their layout.
struct BoardCall {
  BoardOperation operation;
  View<const std::int8_t> boards;
  View<const std::int8_t> turns;  ///< Only for `actions`.
  View<std::int8_t> results;
};

/// A Device that can run these operations implements this too.
class BoardKernels {
 public:
  virtual ~BoardKernels() = default;
  virtual void run(const BoardCall& call) const = 0;
};

}  // namespace rollick
