#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "envs/grid/map.h"
#include "rollick/env.h"

namespace rollick {

struct GridRules {
  double step_reward = 0;
  double hole_reward = 0;
  double goal_reward = 1;
  double slip = 0;  ///< The chance that a move goes to one side or the other instead.
  /// A hole or goal pays in a last step of its own, and not on arrival, so it is discounted like any next state.
  bool pay_on_exit = false;
  bool random_starts = false;
  int max_steps = 0;
};

/// Walk a map to a goal. The observation is the cell's number. Copies share the map.
class Grid {
 public:
  using State = std::uint32_t;

  Grid(GridMap map, const GridRules& rules);

  const GridMap& map() const { return layout_->map; }
  const GridRules& rules() const { return layout_->rules; }

  /// The cells that an episode starts in, each equally often.
  const std::vector<State>& starts() const { return layout_->starts; }

  EnvSpec spec() const;

  State reset(Random& random) const { return starts_[start_count_ == 1 ? 0 : random.below(start_count_)]; }

  Outcome step(State& cell, int action, Random& random) const {
    auto move = static_cast<std::size_t>(action);
    if (slip_ > 0) {
      const std::uint64_t draw = random.bits() >> 1;
      move = (move + (draw < slip_ ? 1 + 2 * (draw & 1) : 0)) % grid_moves;
    }
    return follow(cell, move);
  }

  /// A step in the direction `move`, with no slip.
  Outcome follow(State& cell, std::size_t move) const {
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

  static void observe(State cell, std::span<float> observation) { observation[0] = static_cast<float>(cell); }

 private:
  /// A floor's code has a bit for each move that is open. A hole's code is `ends`, and a goal's is twice that.
  static constexpr std::uint8_t ends = 1 << grid_moves;

  struct Layout {
    GridMap map;
    GridRules rules;
    std::vector<State> starts{};
    std::vector<std::uint8_t> codes{};
    std::array<State, ends * grid_moves> shifts{};
    std::array<float, 3> payments{};  ///< For a move, a hole and a goal.
  };

  static std::shared_ptr<const Layout> lay_out(GridMap map, const GridRules& rules);

  std::shared_ptr<const Layout> layout_;
  // What a step reads is repeated here, so that a loop with its own copy can keep it in registers.
  const std::uint8_t* codes_ = layout_->codes.data();
  const State* shifts_ = layout_->shifts.data();
  const float* payments_ = layout_->payments.data();
  const State* starts_ = layout_->starts.data();
  int start_count_ = static_cast<int>(layout_->starts.size());
  std::uint64_t slip_ = static_cast<std::uint64_t>(layout_->rules.slip * 0x1p63);
  bool pay_on_exit_ = layout_->rules.pay_on_exit;
};

}  // namespace rollick
