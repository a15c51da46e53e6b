#pragma once

// Not public API: an env's step as the body of a kernel, which the host and CUDA both compile.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <typeinfo>

#include "rollick/env.h"
#include "rollick/host_device.h"

namespace rollick::detail {

template <typename E>
concept HasMasks = requires(const E env, const typename E::State state, std::span<bool> legal) {
  env.legal_actions(state, legal);
};

/// A batch of states and what goes in and out of one step. Row i of each array belongs to state i.
struct StepArrays {
  std::size_t count;
  void* states;
  Random* randoms;
  const int* choices;   ///< [count, action_size], unless the actions are a box.
  const float* values;  ///< [count, action_size]
  std::size_t action_size;
  Outcome* outcomes;
  std::size_t discrete_parts = 0;  ///< The numbers that a mixed action starts with.
};

/// The host's own loop does not call this, since nvcc would then want every env's step for the GPU.
template <typename E>
ROLLICK_HOST_DEVICE Outcome step_row(const E& env, const StepArrays& batch, std::size_t i) {
  auto& state = static_cast<typename E::State*>(batch.states)[i];
  const std::size_t size = batch.action_size;
  const std::span values(batch.values + i * size, size);
  if constexpr (StepsWith<E, int>) {
    return env.step(state, batch.choices[i], batch.randoms[i]);
  } else if constexpr (StepsWith<E, std::span<const int>>) {
    return env.step(state, std::span(batch.choices + i * size, size), batch.randoms[i]);
  } else if constexpr (StepsWith<E, std::span<const float>>) {
    return env.step(state, values, batch.randoms[i]);
  } else {
    const MixedAction action{{batch.choices + i * size, batch.discrete_parts}, values.subspan(batch.discrete_parts)};
    return env.step(state, action, batch.randoms[i]);
  }
}

/// A batch of envs in a device's memory. As in a VecEnv, an env is reset in the step that ends its episode.
struct DeviceEnvArrays {
  StepArrays step;
  std::int64_t* elapsed;  ///< The steps of each episode so far.
  std::int64_t max_steps;
  std::size_t observation_size;
  float* observations;
  float* final_observations;  ///< Written only where `truncated`.
  bool* truncated;            ///< The time limit ended an episode that had not terminated.
  std::size_t choice_count;
  bool* legal;  ///< [count, choice_count], if the env has masks.
  bool only_observe = false;
};

template <typename E>
ROLLICK_HOST_DEVICE void advance_row(const E& env, const DeviceEnvArrays& envs, std::size_t i) {
  auto& state = static_cast<typename E::State*>(envs.step.states)[i];
  const auto observe = [&](float* rows) {
    const std::span row(rows + i * envs.observation_size, envs.observation_size);
    for (float& number : row) number = 0;
    env.observe(state, row);
  };
  if (!envs.only_observe) {
    const Outcome outcome = envs.step.outcomes[i] = step_row(env, envs.step, i);
    envs.truncated[i] = ++envs.elapsed[i] == envs.max_steps && !outcome.terminated;
    if (envs.truncated[i]) observe(envs.final_observations);
    if (envs.truncated[i] || outcome.terminated) {
      state = env.reset(envs.step.randoms[i]);
      envs.elapsed[i] = 0;
    }
  }
  observe(envs.observations);
  if constexpr (HasMasks<E>) {
    const std::span legal(envs.legal + i * envs.choice_count, envs.choice_count);
    for (bool& flag : legal) flag = false;
    env.legal_actions(state, legal);
  }
}

/// Queues `advance_row` for every env on a CUDA stream, and returns CUDA's status.
using CudaLauncher = int (*)(const void* env, const DeviceEnvArrays& envs, void* stream);

#if defined(__CUDACC__) && defined(__CUDACC_RELAXED_CONSTEXPR__)
template <typename E>
__global__ void advance_rows(E env, DeviceEnvArrays envs) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < envs.step.count) advance_row(env, envs, i);
}

template <typename E>
int launch_on_cuda(const void* env, const DeviceEnvArrays& envs, void* stream) {
  constexpr unsigned threads = 128;
  const auto blocks = static_cast<unsigned>((envs.step.count + threads - 1) / threads);
  advance_rows<<<blocks, threads, 0, static_cast<cudaStream_t>(stream)>>>(*static_cast<const E*>(env), envs);
  return cudaGetLastError();
}

template <typename E>
constexpr CudaLauncher cuda_launcher = launch_on_cuda<E>;
#else
template <typename E>
constexpr CudaLauncher cuda_launcher = nullptr;
#endif

/// An env that a device can step, with its type erased.
struct DeviceEnv {
  template <typename E>
  static DeviceEnv of(const E& env) {
    static_assert(std::is_trivially_copyable_v<E>, "an env that is on_device is copied byte for byte");
    const auto on_host = [](const void* erased, const DeviceEnvArrays& envs) {
      for (std::size_t i = 0; i < envs.step.count; ++i) advance_row(*static_cast<const E*>(erased), envs, i);
    };
    return {&typeid(E), std::make_shared<const E>(env), on_host, cuda_launcher<E>};
  }

  const std::type_info* type;
  std::shared_ptr<const void> env;
  void (*advance_on_host)(const void* env, const DeviceEnvArrays& envs);
  CudaLauncher launcher;  ///< Null unless nvcc compiled the file that registered the env.
};

/// Copies a table that an env reads to the device, and returns its address there.
using Upload = std::function<const void*(std::span<const std::byte> table)>;

}  // namespace rollick::detail
