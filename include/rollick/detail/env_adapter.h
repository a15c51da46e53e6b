#pragma once

// Not public API: what `register_env` needs in order to erase an env's type.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "rollick/detail/device_env.h"
#include "rollick/env.h"

namespace rollick::detail {

/// An Env with its type erased. States lie next to each other, `state_size` bytes apart.
class ErasedEnv {
 public:
  virtual ~ErasedEnv() = default;
  virtual EnvSpec spec() const = 0;
  virtual std::size_t state_size() const = 0;
  virtual bool has_masks() const = 0;
  virtual bool takes(ActionSpace::Kind kind) const = 0;
  virtual void reset(void* state, Random& random) const = 0;
  virtual void step(const StepArrays& batch) const = 0;
  virtual void observe(const void* states, std::size_t count, float* out, std::size_t size,
                       std::size_t stride) const = 0;
  virtual void legal_actions(const void* states, std::size_t count, bool* out, std::size_t size) const = 0;

  virtual bool observes_numbers() const { return true; }
  virtual bool observes_bytes() const { return false; }
  virtual void observe_bytes(const void* /*state*/, std::span<std::uint8_t> /*bytes*/) const {}

  /// Nothing, unless the env can step on a device.
  virtual std::optional<DeviceEnv> for_device(const Upload& /*upload*/) const { return std::nullopt; }
};

template <Env E>
class EnvAdapter final : public ErasedEnv {
  using State = typename E::State;
  static_assert(alignof(State) <= 64, "a State may ask for an alignment of at most 64 bytes");
  static constexpr bool masked = HasMasks<E>;

  static constexpr bool meant_to_mask = requires { &E::legal_actions; }
  || requires(E env, State state, std::span<bool> legal) { env.legal_actions(state, legal); };
  static_assert(masked || !meant_to_mask, "expected: void legal_actions(const State&, std::span<bool>) const");

 public:
  explicit EnvAdapter(E env) : env_(std::move(env)) {}

  EnvSpec spec() const override { return env_.spec(); }
  std::size_t state_size() const override { return sizeof(State); }
  bool has_masks() const override { return masked; }

  bool takes(ActionSpace::Kind kind) const override {
    if constexpr (StepsWith<E, int>) return kind == ActionSpace::Kind::discrete;
    if constexpr (StepsWith<E, std::span<const int>>)
      return kind == ActionSpace::Kind::discrete || kind == ActionSpace::Kind::multi_discrete;
    if constexpr (StepsWith<E, std::span<const float>>) return kind == ActionSpace::Kind::box;
    return kind == ActionSpace::Kind::mixed;
  }

  void reset(void* state, Random& random) const override { new (state) State(env_.reset(random)); }

  void step(const StepArrays& batch) const override {
    auto* states = static_cast<State*>(batch.states);
    const std::size_t size = batch.action_size;
    for (std::size_t i = 0; i < batch.count; ++i) {
      if constexpr (StepsWith<E, int>) {
        batch.outcomes[i] = env_.step(states[i], batch.choices[i], batch.randoms[i]);
      } else if constexpr (StepsWith<E, std::span<const int>>) {
        batch.outcomes[i] = env_.step(states[i], std::span(batch.choices + i * size, size), batch.randoms[i]);
      } else if constexpr (StepsWith<E, std::span<const float>>) {
        batch.outcomes[i] = env_.step(states[i], std::span(batch.values + i * size, size), batch.randoms[i]);
      } else {
        const MixedAction action{{batch.choices + i * size, batch.discrete_parts},
                                 std::span(batch.values + i * size, size).subspan(batch.discrete_parts)};
        batch.outcomes[i] = env_.step(states[i], action, batch.randoms[i]);
      }
    }
  }

  bool observes_numbers() const override { return ObservesNumbers<E>; }
  bool observes_bytes() const override { return ObservesBytes<E>; }

  void observe([[maybe_unused]] const void* states, [[maybe_unused]] std::size_t count, [[maybe_unused]] float* out,
               [[maybe_unused]] std::size_t size, [[maybe_unused]] std::size_t stride) const override {
    if constexpr (ObservesNumbers<E>) {
      for (std::size_t i = 0; i < count; ++i) {
        env_.observe(static_cast<const State*>(states)[i], std::span(out + i * stride, size));
      }
    }
  }

  void observe_bytes([[maybe_unused]] const void* state,
                     [[maybe_unused]] std::span<std::uint8_t> bytes) const override {
    if constexpr (ObservesBytes<E>) env_.observe_bytes(*static_cast<const State*>(state), bytes);
  }

  void legal_actions([[maybe_unused]] const void* states, [[maybe_unused]] std::size_t count,
                     [[maybe_unused]] bool* out, [[maybe_unused]] std::size_t size) const override {
    if constexpr (masked) {
      for (std::size_t i = 0; i < count; ++i) {
        env_.legal_actions(static_cast<const State*>(states)[i], std::span(out + i * size, size));
      }
    }
  }

  std::optional<DeviceEnv> for_device([[maybe_unused]] const Upload& upload) const override {
    if constexpr (!ObservesBytes<E> && requires { env_.with_tables(upload); }) {
      return DeviceEnv::of(env_.with_tables(upload));
    } else if constexpr (!ObservesBytes<E> && requires { requires E::on_device; }) {
      return DeviceEnv::of(env_);
    } else {
      return std::nullopt;
    }
  }

 private:
  E env_;
};

void register_erased_env(const std::string& name, std::shared_ptr<const ErasedEnv> env);

}  // namespace rollick::detail
