#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

#include "rollick/random.h"
#include "rollick/spaces.h"

namespace rollick {

/// The result of one step. `terminated` means that the task itself ended: rollick owns time limits.
struct Outcome {
  float reward = 0;
  bool terminated = false;
};

/// An action of an ActionSpace::mixed.
struct MixedAction {
  std::span<const int> choices;
  std::span<const float> values;
};

namespace detail {
template <typename E, typename Action>
concept StepsWith = requires(const E env, typename E::State state, Action action, Random random) {
  { env.step(state, action, random) } -> std::same_as<Outcome>;
};

template <typename E>
concept ObservesNumbers = requires(const E env, const typename E::State state, std::span<float> observation) {
  env.observe(state, observation);
};

template <typename E>
concept ObservesBytes = requires(const E env, const typename E::State state, std::span<std::uint8_t> bytes) {
  env.observe_bytes(state, bytes);
};
}  // namespace detail

/// An environment. The object is an immutable configuration that all threads share. All that changes lives in `State`,
/// which is saved byte for byte in checkpoints, so it holds no pointer.
///
///     EnvSpec spec() const;
///     State reset(Random&) const;
///     Outcome step(State&, ACTION, Random&) const;
///     void observe(const State&, std::span<float> observation) const;
///     void observe_bytes(const State&, std::span<std::uint8_t>) const;  // for Field::bytes
///     void legal_actions(const State&, std::span<bool> legal) const;    // optional
///
/// ACTION is `int` for discrete actions, `std::span<const int>` for multi-discrete, `std::span<const float>` for a box
/// and `MixedAction` for mixed ones. `observation` starts all zero. `legal` starts all false and has one flag for each
/// choice, with the discrete parts of an action in order. The bytes start all zero too, and an env whose fields are all
/// bytes needs no `observe`.
///
/// An env may also step on a GPU if it declares `static constexpr bool on_device = true`. It is then copied there byte
/// for byte, and every function above but `spec` is marked ROLLICK_HOST_DEVICE.
template <typename E>
concept Env = std::is_trivially_copyable_v<typename E::State> &&
    (detail::StepsWith<E, int> || detail::StepsWith<E, std::span<const int>> ||
     detail::StepsWith<E, std::span<const float>> ||
     detail::StepsWith<E, MixedAction>)&&(detail::ObservesNumbers<E> ||
                                          detail::ObservesBytes<E>)&&requires(const E env, Random random) {
  { env.spec() } -> std::same_as<EnvSpec>;
  { env.reset(random) } -> std::same_as<typename E::State>;
};

}  // namespace rollick
