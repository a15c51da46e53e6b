#include "envs/gym_vector_env.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/os/system.h"
#include "core/spaces.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

std::size_t checked_count(const EnvSource& env, std::size_t count) {
  if (!env.native())
    throw InputError(fmt::format("{} is not a native env of one agent with a fixed set of actions", env.info().name));
  const double bytes = env.bytes_per_env() * static_cast<double>(count);
  if (bytes > usable_memory())
    throw InputError(fmt::format("{} envs need about {} of memory, which is not there", count, as_bytes(bytes)));
  return count;
}

}  // namespace

GymVectorEnv::GymVectorEnv(const EnvSource& env, std::size_t count)
    : info_(env.info()),
      states_(env.native(), info_, checked_count(env, count)),
      phases_(count, Phase::new_made),
      actions_(count, action_size(info_.spec.actions), Matrix::Rows::tight),
      masks_(info_.has_masks ? count : 0, choice_count(info_.spec.actions)) {}

void GymVectorEnv::reset(std::span<const bool> which) {
  if (std::find(which.begin(), which.end(), false) != which.end()) check_started();
  for (std::size_t env = 0; env < count(); ++env) {
    if (!which[env]) continue;
    states_.reset(env);
    phases_[env] = Phase::playing;
  }
}

void GymVectorEnv::check_started() const {
  if (phases_[0] == Phase::new_made) throw InputError(fmt::format("reset all of {} first", info_.name));
}

void GymVectorEnv::take(ConstMatrixView actions, bool restart) {
  const ActionSpace& space = info_.spec.actions;
  const std::size_t parts = space.choices.size();
  for (std::size_t i = 0; i < actions.columns; ++i) {
    const bool box = i >= parts;
    const float low = box ? space.low[i - parts] : 0;
    const float high = box ? space.high[i - parts] : static_cast<float>(space.choices[i] - 1);
    for (std::size_t env = 0; env < count(); ++env) {
      const float value = actions[env][i];
      const float within = actions_[env][i] = std::clamp(value, low, high);
      if (std::isfinite(value) && (box || value == static_cast<float>(static_cast<int>(within)))) continue;
      if (phases_[env] == Phase::ended) continue;
      throw InputError(
          fmt::format("env {} of {} got the action {}, but takes {}", env, info_.name, value, describe(space)));
    }
  }
  for (std::size_t env = 0; (info_.has_masks || !restart) && env < count(); ++env) {
    if (phases_[env] == Phase::ended && !restart)
      throw InputError(
          fmt::format("the episode of env {} of {} has ended, so reset it before the next step", env, info_.name));
    if (phases_[env] == Phase::playing && info_.has_masks) check_choices(env);
  }
}

// An env may count on its mask being obeyed.
void GymVectorEnv::check_choices(std::size_t env) {
  states_.mask({env, 1}, masks_);
  const float* mask = masks_[env];
  for (std::size_t part = 0; part < info_.spec.actions.choices.size(); mask += info_.spec.actions.choices[part++]) {
    if (mask[static_cast<std::size_t>(actions_[env][part])] > 0) continue;
    throw InputError(fmt::format("env {} of {} got the action {}, which info['action_mask'] forbids", env, info_.name,
                                 actions_[env][part]));
  }
}

void GymVectorEnv::step(ConstMatrixView actions, bool restart, const Results& out) {
  check_started();
  take(actions, restart);
  for (auto first = phases_.begin(); first != phases_.end();) {
    const auto last = std::find(first, phases_.end(), Phase::ended);
    const Range playing{static_cast<std::size_t>(first - phases_.begin()), static_cast<std::size_t>(last - first)};
    if (playing.count > 0) states_.step(playing, actions_);
    for (std::size_t env = playing.first; env < playing.end(); ++env) {
      const auto [reward, terminated] = states_.outcome(env);
      const bool truncated = states_.truncated(env);
      out.rewards[env] = reward;
      out.terminated[env] = terminated;
      out.truncated[env] = truncated;
      phases_[env] = terminated || truncated ? Phase::ended : Phase::playing;
    }
    if (last == phases_.end()) break;
    const std::size_t env = playing.end();
    states_.reset(env);
    out.rewards[env] = 0;
    out.terminated[env] = out.truncated[env] = false;
    *last = Phase::playing;
    first = last + 1;
  }
}

void GymVectorEnv::observe(MatrixView observations, MatrixView masks) const {
  check_started();
  states_.observe({0, count()}, observations);
  states_.mask({0, count()}, masks);
}

}  // namespace rollick
