#include "envs/vec_env.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {

EnvBuffers::EnvBuffers(const EnvInfo& env, std::size_t count)
    : observations(count, observation_size(env.spec.observation)),
      masks(env.has_masks ? count : 0, choice_count(env.spec.actions)),
      rewards(count),
      terminated(count),
      truncated(count),
      acted(count, 1),
      acting(count, 1),
      final_observations(count, observations.columns()),
      final_masks(masks),
      results(count, env.results.size()) {}

VecEnv::VecEnv(EnvInfo info, Range indices)
    : info_(std::move(info)), indices_(indices), check_(info_.spec.observation) {}

void VecEnv::observe(EnvBuffers& out) {
  write_observations(out);
  check_observations(out);
}

void VecEnv::step(ConstMatrixView actions, EnvBuffers& out) {
  if (info_.may_idle) out.acted = out.acting;
  advance(actions, out);
  for (std::size_t row = 0; row < rows(); ++row) {
    if (!std::isfinite(out.rewards[row])) fail(row, fmt::format("a reward of {}", out.rewards[row]));
    // Nothing reads the observation of a state that has terminated.
    if (out.truncated[row] > out.terminated[row]) check_observation(out.final_observations.view().row(row), row);
  }
  check_observations(out);
}

void VecEnv::check_observations(EnvBuffers& out) const {
  for (std::size_t row = 0; info_.may_idle && row < rows(); ++row) {
    if (out.acting[row] != 0) continue;  // An idle row still passes through the network.
    std::fill_n(out.observations[row], out.observations.columns(), 0.0F);
    if (info_.has_masks) std::fill_n(out.masks[row], out.masks.columns(), 1.0F);
  }
  for (std::size_t row = 0; row < rows(); ++row) check_observation(out.observations.view().row(row), row);
  for (std::size_t row = 0; row < out.masks.rows(); ++row) {
    const std::string fault = mask_fault(info_.spec.actions, out.masks[row]);
    if (!fault.empty()) fail(row, fault + " in an episode that has not ended");
  }
}

inline void VecEnv::check_observation(std::span<const float> observation, std::size_t row) const {
  if (!check_.holds(observation)) fail(row, check_.fault(observation));
}

void VecEnv::fail(std::size_t row, const std::string& problem) const {
  const std::string agent = info_.agents > 1 ? fmt::format(", to agent {}", row % info_.agents) : "";
  throw Error(fmt::format("env {} of {} gave {}{}", indices_.first + row / info_.agents, info_.name, problem, agent));
}

}  // namespace rollick
