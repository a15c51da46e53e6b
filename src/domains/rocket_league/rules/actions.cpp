#include "domains/rocket_league/rules/actions.h"

namespace rollick::rocket_league {
namespace {

constexpr std::size_t driving_actions = 24;

/// Digit `place` of `number`, where the last two digits are buttons and the others are axes.
float axis_of(int number, int place) {
  for (number /= 4; place > 0; --place) number /= 3;
  return static_cast<float>(number % 3 - 1);
}

ActionMask mask_for(bool on_ground, bool can_jump, bool has_boost) {
  ActionMask mask{};
  for (std::size_t i = 0; i < action_count; ++i) {
    const Controls& row = action_table()[i];
    const bool straight = row.steer == 0 && !row.handbrake;
    const bool fits = i < driving_actions ? on_ground || straight : (row.jump ? can_jump : !on_ground);
    mask[i] = fits && (has_boost || !row.boost) ? 1 : 0;
  }
  return mask;
}

}  // namespace

const std::array<Controls, action_count>& action_table() {
  static const auto table = [] {
    std::array<Controls, action_count> rows{};
    std::size_t count = 0;
    for (int i = 0; i < 3 * 3 * 4; ++i) {
      const Controls row{.throttle = axis_of(i, 1),
                         .steer = axis_of(i, 0),
                         .yaw = axis_of(i, 0),
                         .boost = i % 4 >= 2,
                         .handbrake = i % 2 == 1};
      if (!row.boost || row.throttle == 1) rows[count++] = row;
    }
    for (int i = 0; i < 3 * 3 * 3 * 4; ++i) {
      Controls row{static_cast<float>(i % 2),
                   axis_of(i, 1),
                   axis_of(i, 2),
                   axis_of(i, 1),
                   axis_of(i, 0),
                   i % 4 >= 2,
                   i % 2 == 1};
      const bool tilts = row.pitch != 0 || row.roll != 0;
      row.handbrake = row.jump && tilts;
      if (row.jump ? row.yaw == 0 : tilts) rows[count++] = row;
    }
    return rows;
  }();
  return table;
}

const ActionMask& useful_actions(const Car& car) {
  static const auto masks = [] {
    std::array<ActionMask, 8> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = mask_for((i & 4) != 0, (i & 2) != 0, (i & 1) != 0);
    return all;
  }();
  const bool on_its_roof = car.up.z < -0.5F && car.position.z < 100;  // A jump rights it.
  return masks[(car.on_ground ? 4U : 0U) + (car.on_ground || car.has_flip() || on_its_roof ? 2U : 0U) +
               (car.boost > 0 ? 1U : 0U)];
}

}  // namespace rollick::rocket_league
