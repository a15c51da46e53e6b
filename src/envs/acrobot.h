#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "rollick/env.h"

namespace rollick {

/// Swing the tip of a two-link chain above a line, with a torque of -1, 0 or 1 on the joint between the links.
/// The dynamics of Gymnasium's Acrobot-v1: each link has unit mass, length and inertia, and its centre at half length.
struct Acrobot {
  /// The upper link's angle from hanging, the lower link's angle from the upper, and their rates.
  using State = std::array<double, 4>;

  static constexpr bool on_device = true;
  static constexpr double pi = std::numbers::pi;
  static constexpr double gravity = 9.8;
  static constexpr double dt = 0.2;
  static constexpr double max_upper_speed = 4 * pi;
  static constexpr double max_lower_speed = 9 * pi;

  static EnvSpec spec() {
    constexpr auto upper = static_cast<float>(max_upper_speed);
    constexpr auto lower = static_cast<float>(max_lower_speed);
    return {{Field::real("upper_direction", {-1, -1}, {1, 1}), Field::real("lower_direction", {-1, -1}, {1, 1}),
             Field::real("angular_velocities", {-upper, -lower}, {upper, lower})},
            ActionSpace::discrete(3),
            500};
  }

  ROLLICK_HOST_DEVICE static State reset(Random& random) {
    State state;
    for (double& value : state) value = static_cast<float>(random.uniform(-0.1, 0.1));
    return state;
  }

  ROLLICK_HOST_DEVICE static Outcome step(State& state, int action, Random& /*random*/) {
    const double torque = action - 1;
    const auto moved = [&state](const State& rate, double time) {
      State result;
      for (std::size_t i = 0; i < result.size(); ++i) result[i] = state[i] + time * rate[i];
      return result;
    };
    const State k1 = rates(state, torque);  // Fourth-order Runge-Kutta.
    const State k2 = rates(moved(k1, dt / 2), torque);
    const State k3 = rates(moved(k2, dt / 2), torque);
    const State k4 = rates(moved(k3, dt), torque);
    for (std::size_t i = 0; i < state.size(); ++i) state[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    state = {wrapped(state[0]), wrapped(state[1]), std::clamp(state[2], -max_upper_speed, +max_upper_speed),
             std::clamp(state[3], -max_lower_speed, +max_lower_speed)};
    const bool above_line = -std::cos(state[0]) - std::cos(state[0] + state[1]) > 1;
    return {above_line ? 0.0F : -1.0F, above_line};
  }

  ROLLICK_HOST_DEVICE static void observe(const State& state, std::span<float> observation) {
    const std::array values{std::cos(state[0]), std::sin(state[0]), std::cos(state[1]),
                            std::sin(state[1]), state[2],           state[3]};
    for (std::size_t i = 0; i < values.size(); ++i) observation[i] = static_cast<float>(values[i]);
  }

  ROLLICK_HOST_DEVICE static double wrapped(double angle) {
    while (angle > pi) angle -= 2 * pi;
    while (angle < -pi) angle += 2 * pi;
    return angle;
  }

  ROLLICK_HOST_DEVICE static State rates(const State& state, double torque) {
    const auto [upper, lower, upper_rate, lower_rate] = state;
    const double sine = std::sin(lower);
    const double cosine = std::cos(lower);
    const double upper_inertia = 3.5 + cosine;
    const double coupling = 1.25 + 0.5 * cosine;
    const double lower_load = 0.5 * gravity * std::sin(upper + lower);
    const double upper_load =
        1.5 * gravity * std::sin(upper) + lower_load - (0.5 * lower_rate + upper_rate) * lower_rate * sine;
    const double lower_acceleration =
        (torque + coupling / upper_inertia * upper_load - 0.5 * upper_rate * upper_rate * sine - lower_load) /
        (1.25 - coupling * coupling / upper_inertia);
    return {upper_rate, lower_rate, -(coupling * lower_acceleration + upper_load) / upper_inertia, lower_acceleration};
  }
};

}  // namespace rollick
