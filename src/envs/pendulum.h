#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "rollick/env.h"

namespace rollick {

/// Swing a pendulum up and hold it with a weak motor. The dynamics of Gymnasium's Pendulum-v1.
struct Pendulum {
  struct State {
    double angle;  ///< From upright; not wrapped.
    double angular_velocity;
    double sine;  ///< Of the angle. Both `observe` and the next `step` need it.
    double cosine;
  };

  static constexpr bool on_device = true;
  static constexpr double pi = std::numbers::pi;
  static constexpr double gravity = 10;
  static constexpr double dt = 0.05;
  static constexpr float max_speed = 8;
  static constexpr float max_torque = 2;

  static EnvSpec spec() {
    return {{Field::real("cos_angle", {-1}, {1}), Field::real("sin_angle", {-1}, {1}),
             Field::real("angular_velocity", {-max_speed}, {max_speed})},
            ActionSpace::box({-max_torque}, {max_torque}),
            200};
  }

  ROLLICK_HOST_DEVICE static State at(double angle, double angular_velocity) {
    return {angle, angular_velocity, std::sin(angle), std::cos(angle)};
  }

  ROLLICK_HOST_DEVICE static State reset(Random& random) {
    const double angle = random.uniform(-pi, pi);
    return at(angle, random.uniform(-1, 1));
  }

  ROLLICK_HOST_DEVICE static Outcome step(State& state, std::span<const float> action, Random& /*random*/) {
    const float torque = action[0];  // Gymnasium keeps the terms of the torque in single precision.
    const double from_upright = state.angle - 2 * pi * std::floor((state.angle + pi) / (2 * pi));
    const double spin = state.angular_velocity;
    const double cost = from_upright * from_upright + 0.1 * (spin * spin) + 0.001F * (torque * torque);
    const double speed =
        std::clamp<double>(spin + (1.5 * gravity * state.sine + 3 * torque) * dt, -max_speed, +max_speed);
    state = at(state.angle + speed * dt, speed);
    return {static_cast<float>(-cost), false};
  }

  ROLLICK_HOST_DEVICE static void observe(const State& state, std::span<float> observation) {
    observation[0] = static_cast<float>(state.cosine);
    observation[1] = static_cast<float>(state.sine);
    observation[2] = static_cast<float>(state.angular_velocity);
  }
};

}  // namespace rollick
