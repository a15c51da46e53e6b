#pragma once

#include <array>
#include <cstdint>

#include "rollick/rocket_league.h"

namespace rollick::rocket_league {

struct Controls {
  float throttle = 0;
  float steer = 0;
  float pitch = 0;
  float yaw = 0;
  float roll = 0;
  bool jump = false;
  bool boost = false;
  bool handbrake = false;
};

inline constexpr std::size_t action_count = 90;

/// RLGym's LookupTableAction.
const std::array<Controls, action_count>& action_table();

using ActionMask = std::array<std::uint8_t, action_count>;

/// The actions that mean something for this car now. There is always one.
const ActionMask& useful_actions(const Car& car);

}  // namespace rollick::rocket_league
