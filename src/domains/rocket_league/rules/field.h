#pragma once

#include <array>
#include <optional>

#include "rollick/rocket_league.h"

namespace rollick::rocket_league {

inline constexpr float tick_seconds = 1.0F / 120;
inline constexpr float top_speed = 2300;
inline constexpr float ball_top_speed = 6000;
inline constexpr float ball_rest_height = 93.15F;
inline constexpr float car_rest_height = 17;
inline constexpr float flip_seconds = 0.65F;

/// The middle of the goal that a team attacks.
inline Vector target_of(int team) { return {0, team == 0 ? 5300.0F : -5300.0F, 320}; }

/// The place in State::pads of the pad that stands about there.
std::optional<std::size_t> pad_at(float x, float y);

}  // namespace rollick::rocket_league
