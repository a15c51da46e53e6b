#include "commands/calibration.h"

#include <algorithm>
#include <cmath>

#include "core/os/signals.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "deploy/runner_access.h"
#include "policy/actor.h"

namespace rollick {
namespace {

/// As the normaliser has seen them; or else within their bounds; or else standard normal.
void draw_observations(const Policy& policy, MatrixView observations, Random& random) {
  const Normalizer& seen = policy.normalizer;
  for (std::size_t row = 0; row < observations.rows; ++row) {
    std::size_t column = 0;
    for (const Field& field : policy.spaces.observation) {
      for (std::size_t i = 0; i < field.low.size(); ++i, ++column) {
        double value = random.normal();
        if (field.type == Field::Type::discrete) {
          value = random.below(static_cast<int>(field.high[i]) + 1);
        } else if (seen.enabled()) {
          value = seen.mean(column) + value / seen.scale(column);
        } else if (field.high[i] - field.low[i] < 1e6F) {
          value = random.uniform(field.low[i], field.high[i]);
        }
        observations[row][column] = static_cast<float>(value);
      }
    }
  }
}

}  // namespace

CalibrationSet calibration_set(const Policy& policy, const EnvSource* env, std::uint64_t seed) {
  constexpr std::size_t env_count = 16;
  constexpr std::size_t most_floats = 30'000'000;
  const std::size_t width = policy.network.layers[0].width;
  const std::size_t wanted = std::clamp<std::size_t>(most_floats / width, 64, 8192);
  const std::unique_ptr<VecEnv> envs =
      env != nullptr ? env->make({{0, env_count}, seed, Purpose::validation_envs}) : nullptr;
  const std::size_t rows = envs ? envs->rows() : env_count;
  EnvBuffers buffers(envs ? envs->info() : EnvInfo{"", policy.spaces}, rows);
  Actor actor(policy, policy.spaces, rows);
  std::vector<Random> randoms;
  randoms.reserve(rows);
  for (std::size_t row = 0; row < rows; ++row) randoms.push_back(generator(seed, row, Purpose::evaluation_actions));
  CalibrationSet states{Matrix(wanted, width),
                        Matrix(buffers.masks.view().empty() ? 0 : wanted, buffers.masks.columns())};
  if (envs) envs->observe(buffers);
  for (std::size_t count = 0; count < wanted;) {
    stop_if_asked();
    if (!envs) draw_observations(policy, buffers.observations, randoms[0]);
    actor.act(buffers.observations, buffers.masks, randoms, buffers.items.view());
    for (std::size_t row = 0; row < rows && count < wanted; ++row) {
      if (envs && buffers.acting[row] == 0) continue;
      std::copy_n(actor.inputs()[row], width, states.inputs[count]);
      if (states.masks.rows() > 0) std::copy_n(buffers.masks[row], states.masks.columns(), states.masks[count]);
      if (policy.network.item_tokens() > 0) states.items.add_row(buffers.items.view(), row);
      ++count;
    }
    actor.remember(envs ? buffers.acting : std::span<const std::uint8_t>());
    if (envs) envs->step(actor.actions(), buffers);
    for (std::size_t row = 0; row < rows; ++row) {
      if (buffers.ended(row)) actor.forget(row);
    }
  }
  return states;
}

Latency runner_latency(Policy policy, double seconds) {
  policy.layout.clear();
  const Runner runner = RunnerAccess::make(policy, "the policy", {.threads = 1});
  Matrix observations(256, runner.observation_size());
  Random random;
  draw_observations(policy, observations, random);
  std::vector<float> action(runner.action_size());
  std::vector<float> state(runner.state_size());
  const std::vector<std::uint8_t> mask(runner.needs_mask() ? runner.mask_size() : 0, 1);
  for (const Stopwatch watch; watch.seconds() < seconds;) {
    for (std::size_t row = 0; row < observations.rows(); ++row)
      runner.act(observations.view().row(row), action, mask, state);
  }
  return runner.latency();
}

}  // namespace rollick
