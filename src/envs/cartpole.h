#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "rollick/env.h"

namespace rollick {

/// Balance a pole on a cart by pushing left (0) or right (1). The dynamics of Gymnasium's CartPole-v1.
struct CartPole {
  struct State {
    double position;
    double velocity;
    double angle;
    double angular_velocity;
  };

  static constexpr bool on_device = true;
  static constexpr double gravity = 9.8;
  static constexpr double pole_mass = 0.1;
  static constexpr double total_mass = 1.0 + pole_mass;
  static constexpr double half_length = 0.5;
  static constexpr double push = 10;
  static constexpr double dt = 0.02;
  static constexpr double max_position = 2.4;
  static constexpr double max_angle = 12 * 2 * std::numbers::pi / 360;

  static EnvSpec spec() {
    constexpr auto position = static_cast<float>(2 * max_position);
    constexpr auto angle = static_cast<float>(2 * max_angle);
    return {{Field::real("position", {-position}, {position}), Field::real("velocity", {-INFINITY}, {INFINITY}),
             Field::real("angle", {-angle}, {angle}), Field::real("angular_velocity", {-INFINITY}, {INFINITY})},
            ActionSpace::discrete(2),
            500};
  }

  ROLLICK_HOST_DEVICE static State reset(Random& random) {
    const auto draw = [&random] { return random.uniform(-0.05, 0.05); };
    return {draw(), draw(), draw(), draw()};
  }

  /// A pole that is still up leans so little that Taylor's series is exact in doubles, and several times faster.
  ROLLICK_HOST_DEVICE static std::pair<double, double> sine_and_cosine(double x) {
    if (std::abs(x) > 0.25) return {std::sin(x), std::cos(x)};
    const double s = x * x;
    const double s2 = s * s;
    const double odd =
        (-1.0 / 6 + s * (1.0 / 120)) + s2 * ((-1.0 / 5040 + s * (1.0 / 362880)) + s2 * (-1.0 / 39916800));
    const double even = (-1.0 / 2 + s * (1.0 / 24)) +
                        s2 * ((-1.0 / 720 + s * (1.0 / 40320)) + s2 * (-1.0 / 3628800 + s * (1.0 / 479001600)));
    return {x + x * s * odd, 1 + s * even};
  }

  ROLLICK_HOST_DEVICE static Outcome step(State& state, int action, Random& /*random*/) {
    constexpr double moment = pole_mass * half_length;
    const auto [sine, cosine] = sine_and_cosine(state.angle);
    const double spin = state.angular_velocity;
    const double drive = ((2 * action - 1) * push + moment * (spin * spin) * sine) * (1 / total_mass);
    const double angular_acceleration =
        (gravity * sine - cosine * drive) / (half_length * (4.0 / 3.0 - pole_mass / total_mass * (cosine * cosine)));
    const double acceleration = drive - moment / total_mass * angular_acceleration * cosine;
    state.position += dt * state.velocity;
    state.velocity += dt * acceleration;
    state.angle += dt * spin;
    state.angular_velocity += dt * angular_acceleration;
    return {1, std::abs(state.position) > max_position || std::abs(state.angle) > max_angle};
  }

  ROLLICK_HOST_DEVICE static void observe(const State& state, std::span<float> observation) {
    observation[0] = static_cast<float>(state.position);
    observation[1] = static_cast<float>(state.velocity);
    observation[2] = static_cast<float>(state.angle);
    observation[3] = static_cast<float>(state.angular_velocity);
  }
};

/// The same with its velocities hidden, which takes memory.
struct HiddenCartPole : CartPole {
  static EnvSpec spec() {
    EnvSpec seen = CartPole::spec();
    seen.observation = {seen.observation[0], seen.observation[2]};
    return seen;
  }

  ROLLICK_HOST_DEVICE static void observe(const State& state, std::span<float> observation) {
    observation[0] = static_cast<float>(state.position);
    observation[1] = static_cast<float>(state.angle);
  }
};

}  // namespace rollick
