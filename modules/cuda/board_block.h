#pragma once

// One block's work on boards, in three phases with a barrier between them. It has no CUDA in it, so the host tests it.

#include "torch/elements.h"

namespace rollick::cuda {

inline constexpr unsigned block_threads = 128;

/// A board's bytes are together, so threads that each read their own would stride through global memory. Instead they
/// move the block's rows side by side, through shared memory.
template <typename Body>
struct BoardBlock {
  /// The block has `rows` rows, from the row `first` on.
  ROLLICK_HOST_DEVICE void load(const Body& body, std::size_t first, unsigned rows, unsigned thread) {
    move(body.boards + first * narde::points, boards, rows * narde::points, thread);
    if constexpr (Body::turn_width > 0)
      move(body.turns + first * Body::turn_width, turns, rows * Body::turn_width, thread);
  }

  ROLLICK_HOST_DEVICE void compute(unsigned rows, unsigned thread) {
    if (thread < rows) Body{{boards, turns, results}}(thread);
  }

  ROLLICK_HOST_DEVICE void store(const Body& body, std::size_t first, unsigned rows, unsigned thread) const {
    move(results, body.results + first * Body::result_width, rows * Body::result_width, thread);
  }

  ROLLICK_HOST_DEVICE static void move(const std::int8_t* from, std::int8_t* to, unsigned bytes, unsigned thread) {
    for (unsigned i = thread; i < bytes; i += block_threads) to[i] = from[i];
  }

  std::int8_t boards[block_threads * narde::points];
  std::int8_t turns[block_threads * Body::turn_width + 1];
  std::int8_t results[block_threads * Body::result_width];
};

}  // namespace rollick::cuda
