#pragma once

// Envs whose right answers are known.

#include <cmath>
#include <memory>
#include <span>
#include <string>

#include "envs/env_source.h"
#include "envs/registry.h"
#include "rollick/register_env.h"

namespace rollick {

/// A built-in env with these key=value options.
inline EnvSource built_in(const std::string& name, const std::vector<std::string>& settings) {
  EnvSource source = find_env(name);
  Options options;
  source.declare(options);
  for (const std::string& setting : settings) options.set(parse_assignment(setting), Origin::user);
  source.finalize();
  return source;
}

template <Env E>
EnvSource source_of(E env, std::string name = "test") {
  return {std::move(name), std::make_shared<detail::EnvAdapter<E>>(std::move(env))};
}

/// Shows the steps taken so far, and pays that many for the step that it has just taken.
struct Counter {
  using State = int;

  int length = 0;  ///< The step that terminates; 0 for none.
  int max_steps = 0;
  int bad_observation_at = -1;
  int bad_reward_at = -1;

  EnvSpec spec() const { return {{Field::real("count", {0}, {INFINITY})}, ActionSpace::discrete(2), max_steps}; }
  static State reset(Random& /*random*/) { return 0; }

  Outcome step(State& count, int /*action*/, Random& /*random*/) const {
    ++count;
    return {count == bad_reward_at ? INFINITY : static_cast<float>(count), count == length};
  }

  void observe(State count, std::span<float> observation) const {
    observation[0] = count == bad_observation_at ? NAN : static_cast<float>(count);
  }
};

/// Pays 1 for each of two parts that names what it shows. One wrong choice of each part is illegal, and an env that
/// is given it pays NaN, which stops a run. An episode is one step, so the best return is 2.
struct TwoLocks {
  struct State {
    int first;   ///< Of 3.
    int second;  ///< Of 4.
  };

  bool jammed = false;  ///< The second part has no legal choice.

  static EnvSpec spec() {
    return {{Field::real("keys", std::vector(7, 0.0F), std::vector(7, 1.0F))}, ActionSpace::multi_discrete({3, 4})};
  }

  static State reset(Random& random) { return {random.below(3), random.below(4)}; }

  static Outcome step(State& state, std::span<const int> action, Random& /*random*/) {
    if (action[0] == (state.first + 1) % 3 || action[1] == (state.second + 1) % 4) return {NAN, true};
    return {(action[0] == state.first ? 1.0F : 0.0F) + (action[1] == state.second ? 1.0F : 0.0F), true};
  }

  static void observe(const State& state, std::span<float> observation) {
    observation[static_cast<std::size_t>(state.first)] = 1;
    observation[3 + static_cast<std::size_t>(state.second)] = 1;
  }

  void legal_actions(const State& state, std::span<bool> legal) const {
    for (int i = 0; i < 3; ++i) legal[static_cast<std::size_t>(i)] = i != (state.first + 1) % 3;
    for (int i = 0; i < 4; ++i) legal[3 + static_cast<std::size_t>(i)] = !jammed && i != (state.second + 1) % 4;
  }
};

/// Costs the squared distance of two numbers from (x, -x), for the x that it shows beside a constant. One step.
struct Aim {
  using State = float;

  float bound = INFINITY;

  EnvSpec spec() const {
    return {{Field::real("target", {-1}, {1}), Field::real("constant", {7}, {7})},
            ActionSpace::box({-bound, -bound}, {bound, bound})};
  }

  static State reset(Random& random) { return static_cast<float>(random.uniform(-1, 1)); }

  Outcome step(State& x, std::span<const float> action, Random& /*random*/) const {
    if (std::abs(action[0]) > bound || std::abs(action[1]) > bound) return {NAN, true};
    return {-(action[0] - x) * (action[0] - x) - (action[1] + x) * (action[1] + x), true};
  }

  static void observe(State x, std::span<float> observation) {
    observation[0] = x;
    observation[1] = 7;
  }
};

}  // namespace rollick
