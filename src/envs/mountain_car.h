#pragma once

#include <algorithm>
#include <cmath>

#include "rollick/env.h"

namespace rollick {

/// A car in a valley, too weak to drive straight up to the goal on the right.
struct MountainCarDynamics {
  struct State {
    double position;
    double velocity;
  };

  static constexpr bool on_device = true;
  static constexpr double left_wall = -1.2;
  static constexpr double right_wall = 0.6;
  static constexpr double max_speed = 0.07;

  static std::vector<Field> fields() {
    return {Field::real("position", {static_cast<float>(left_wall)}, {static_cast<float>(right_wall)}),
            Field::real("velocity", {static_cast<float>(-max_speed)}, {static_cast<float>(max_speed)})};
  }

  ROLLICK_HOST_DEVICE static State reset(Random& random) { return {random.uniform(-0.6, -0.4), 0}; }

  /// Returns whether the car has reached `goal`.
  ROLLICK_HOST_DEVICE static bool drive(State& state, double push, double goal) {
    state.velocity =
        std::clamp(state.velocity + (push - 0.0025 * std::cos(3 * state.position)), -max_speed, +max_speed);
    state.position = std::clamp(state.position + state.velocity, +left_wall, +right_wall);
    if (state.position == left_wall && state.velocity < 0) state.velocity = 0;
    return state.position >= goal && state.velocity >= 0;
  }

  ROLLICK_HOST_DEVICE static void observe(const State& state, std::span<float> observation) {
    observation[0] = static_cast<float>(state.position);
    observation[1] = static_cast<float>(state.velocity);
  }
};

/// Push left (0), coast (1) or push right (2). The dynamics of Gymnasium's MountainCar-v0.
struct MountainCar : MountainCarDynamics {
  static EnvSpec spec() { return {fields(), ActionSpace::discrete(3), 200}; }

  ROLLICK_HOST_DEVICE static Outcome step(State& state, int action, Random& /*random*/) {
    return {-1, drive(state, (action - 1) * 0.001, 0.5)};
  }
};

/// Push with any force from -1 to 1, at a cost. The dynamics of Gymnasium's MountainCarContinuous-v0.
struct ContinuousMountainCar : MountainCarDynamics {
  static EnvSpec spec() { return {fields(), ActionSpace::box({-1}, {1}), 999}; }

  ROLLICK_HOST_DEVICE static Outcome step(State& state, std::span<const float> action, Random& /*random*/) {
    const double force = action[0];
    const bool arrived = drive(state, force * 0.0015, 0.45);
    state = {static_cast<float>(state.position), static_cast<float>(state.velocity)};  // As Gymnasium stores it.
    return {static_cast<float>((arrived ? 100 : 0) - 0.1 * force * force), arrived};
  }
};

}  // namespace rollick
