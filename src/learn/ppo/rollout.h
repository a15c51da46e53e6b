#pragma once

#include <cstddef>

#include "core/matrix.h"
#include "core/spaces.h"
#include "envs/vec_env.h"

namespace rollick {

/// The columns of a rollout. Action k of slot s is row s * horizon + k, so a range of envs is a range of rows.
/// A slot that was idle for some steps leaves its last rows unused.
struct RolloutColumns {
  explicit RolloutColumns(const EnvInfo& env, std::size_t state_size = 0, std::size_t teacher_width = 0)
      : observation{0, observation_size(env.spec.observation)},
        input{0, observation.count + (state_size > 0 ? state_size + 1 : 0)},
        action{input.end(), action_size(env.spec.actions)},
        mask{action.end(), env.has_masks ? choice_count(env.spec.actions) : 0},
        teacher_outputs{mask.end(), teacher_width} {}

  Range observation;  ///< As the network saw it.
  Range input;        ///< The observation, a recurrent network's state, and whether the row continues a sequence.
  Range action;       ///< As it was drawn, before any clipping.
  Range mask;
  Range teacher_outputs;  ///< A teacher's probabilities, means, log deviations and values.
  std::size_t log_probability = teacher_outputs.end();
  std::size_t value = log_probability + 1;
  std::size_t advantage = value + 1;
  std::size_t value_target = advantage + 1;
  std::size_t count = value_target + 1;
};

}  // namespace rollick
