#pragma once

#include <cstdint>

#include "envs/grid/map.h"
#include "rollick/env.h"

namespace rollick {

/// All that a grid's step reads. It only points to a Grid's tables, so a loop can keep its own copy in registers, and
/// a GPU can have one too.
class GridDynamics {
 public:
  using State = std::uint32_t;

  ROLLICK_HOST_DEVICE State reset(Random& random) const {
    return starts_[start_count_ == 1 ? 0 : random.below(start_count_)];
  }

  ROLLICK_HOST_DEVICE Outcome step(State& cell, int action, Random& random) const {
    auto move = static_cast<std::size_t>(action);
    if (slip_ > 0) {
      const std::uint64_t draw = random.bits() >> 1;
      move = (move + (draw < slip_ ? 1 + 2 * (draw & 1) : 0)) % grid_moves;
    }
    return follow(cell, move);
  }

  /// A step in the direction `move`, with no slip.
  ROLLICK_HOST_DEVICE Outcome follow(State& cell, std::size_t move) const {
    const std::uint8_t here = codes_[cell];
    bool ended = here >= ends;
    float reward = payments_[here / ends];
    if (!ended) {
      cell += shifts_[here * grid_moves + move];
      if (!pay_on_exit_ && codes_[cell] >= ends) {
        ended = true;
        reward += payments_[codes_[cell] / ends];
      }
    }
    return {reward, ended};
  }

  ROLLICK_HOST_DEVICE static void observe(State cell, std::span<float> observation) {
    observation[0] = static_cast<float>(cell);
  }

  /// A move turns if 63 random bits are below this.
  std::uint64_t slip_threshold() const { return slip_; }

 private:
  friend class Grid;

  /// A floor's code has a bit for each move that is open. A hole's code is `ends`, and a goal's is twice that.
  static constexpr std::uint8_t ends = 1 << grid_moves;

  const std::uint8_t* codes_ = nullptr;
  const State* shifts_ = nullptr;
  const float* payments_ = nullptr;
  const State* starts_ = nullptr;
  int start_count_ = 0;
  std::uint64_t slip_ = 0;
  bool pay_on_exit_ = false;
};

}  // namespace rollick
