#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "rollick/env.h"

namespace rollick {

/// A ball falls straight or at a slant, and bounces off the walls. Move the paddle under it, for 1, or miss it, for -1.
/// The observation is only the last two frames of the screen.
struct Catch {
  static constexpr int blocks = 9;  ///< On each side of the screen.
  static constexpr int block_pixels = 4;
  static constexpr int side = blocks * block_pixels;

  struct Frame {
    int ball_x;
    int ball_y;
    int paddle_x;  ///< Of the middle of its three blocks.
  };

  struct State {
    std::array<Frame, 2> frames;  ///< The newest is last.
    int drift;
  };

  static EnvSpec spec() {
    return {.observation = {Field::bytes("screen", {2, side, side})}, .actions = ActionSpace::discrete(3)};
  }

  static State reset(Random& random) {
    const Frame first{random.below(blocks), 0, blocks / 2};
    return {{first, first}, random.below(3) - 1};
  }

  /// The actions are left, stay and right.
  static Outcome step(State& state, int action, Random& /*random*/) {
    state.frames[0] = state.frames[1];
    Frame& now = state.frames[1];
    if (now.ball_x + state.drift < 0 || now.ball_x + state.drift >= blocks) state.drift = -state.drift;
    now = {now.ball_x + state.drift, now.ball_y + 1, std::clamp(now.paddle_x + action - 1, 1, blocks - 2)};
    if (now.ball_y < blocks - 1) return {};
    return {std::abs(now.ball_x - now.paddle_x) <= 1 ? 1.0F : -1.0F, true};
  }

  static void observe_bytes(const State& state, std::span<std::uint8_t> bytes) {
    for (const Frame& frame : state.frames) {
      const auto paint = [&bytes](int x, int y, int width, std::uint8_t shade) {
        for (int row = y * block_pixels; row < (y + 1) * block_pixels; ++row)
          std::fill_n(bytes.begin() + (row * side + x * block_pixels), width * block_pixels, shade);
      };
      paint(frame.paddle_x - 1, blocks - 1, 3, 160);
      paint(frame.ball_x, frame.ball_y, 1, 255);
      bytes = bytes.subspan(std::size_t{side} * side);
    }
  }
};

}  // namespace rollick
