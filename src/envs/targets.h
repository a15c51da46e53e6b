#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "envs/env_source.h"
#include "rollick/env.h"

namespace rollick {

/// Collect the targets in a square, and keep off the mines. There are from 2 to `most` of them, in random slots, and at
/// least one is a target. Touching one gives 1 or -1, and removes it. The actions are the eight directions.
struct TargetField {
  static constexpr std::size_t max_things = 64;
  static constexpr float stride = 0.1F;
  static constexpr float reach = 0.12F;

  /// Relative to the agent. An empty slot is all zeros.
  struct Thing {
    float x;
    float y;
    float worth;
  };

  using State = std::array<Thing, max_things>;

  std::size_t most = 12;

  EnvSpec spec() const {
    return {.observation = {Field::real("things", std::vector(3 * most, -INFINITY), std::vector(3 * most, INFINITY))},
            .actions = ActionSpace::discrete(8),
            .max_steps = 64,
            .shape = {static_cast<int>(most), 3}};
  }

  State reset(Random& random) const {
    State things{};
    const auto count = 2 + static_cast<std::size_t>(random.below(static_cast<int>(most) - 1));
    for (std::size_t i = 0; i < most; ++i) {
      const auto draw = [&random] { return static_cast<float>(random.uniform(-1, 1)); };
      if (i < count) things[i] = {draw(), draw(), i == 0 || random.below(3) > 0 ? 1.0F : -1.0F};
      std::swap(things[i], things[static_cast<std::size_t>(random.below(static_cast<int>(i) + 1))]);
    }
    return things;
  }

  Outcome step(State& things, int action, Random& /*random*/) const {
    constexpr float slant = 0.70710678F;
    constexpr std::array<float, 8> cosines{1, slant, 0, -slant, -1, -slant, 0, slant};
    Outcome outcome{0, true};
    for (Thing& thing : std::span(things).first(most)) {
      if (thing.worth == 0) continue;
      thing.x -= stride * cosines[static_cast<std::size_t>(action)];
      thing.y -= stride * cosines[static_cast<std::size_t>(action + 6) % 8];
      if (thing.x * thing.x + thing.y * thing.y < reach * reach) outcome.reward += std::exchange(thing, {}).worth;
      if (thing.worth > 0) outcome.terminated = false;
    }
    return outcome;
  }

  void observe(const State& things, std::span<float> observation) const {
    for (std::size_t i = 0; i < most; ++i)
      std::ranges::copy(std::array{things[i].x, things[i].y, things[i].worth}, &observation[3 * i]);
  }
};

class TargetsBuilder final : public EnvBuilder {
 public:
  void declare(Options& options) override {
    options.add("env.things", env_.most, {2, TargetField::max_things},
                "Targets: the most targets and mines in an episode.");
  }
  BuiltEnv build(const std::string& /*stored*/) const override {
    return {std::make_shared<detail::EnvAdapter<TargetField>>(env_)};
  }

 private:
  TargetField env_;
};

}  // namespace rollick
