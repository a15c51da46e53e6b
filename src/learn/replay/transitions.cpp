#include "learn/replay/transitions.h"

#include <algorithm>

#include "core/spaces.h"

namespace rollick {

TransitionColumns::TransitionColumns(const EnvInfo& env)
    : observation{0, observation_size(env.spec.observation)},
      action{observation.end(), action_size(env.spec.actions)},
      mask{action.end(), env.has_masks ? choice_count(env.spec.actions) : 0},
      next_observation{mask.end(), observation.count},
      next_mask{next_observation.end(), mask.count},
      reward(next_mask.end()),
      discount(reward + 1),
      count(discount + 1) {}

TransitionWriter::TransitionWriter(const TransitionColumns& columns, std::size_t rows, std::size_t n_step, double gamma)
    : columns_(columns),
      n_step_(n_step),
      gamma_(static_cast<float>(gamma)),
      row_size_(1 + n_step * columns.count),
      pending_(rows * row_size_) {}

void TransitionWriter::begin(std::size_t row, const float* observation, const float* action, const float* mask) {
  const std::span<float> own = pending(row);
  float* transition = &own[1 + static_cast<std::size_t>(own[0]++) * columns_.count];
  std::copy_n(observation, columns_.observation.count, transition);
  std::copy_n(action, columns_.action.count, transition + columns_.action.first);
  std::copy_n(mask, columns_.mask.count, transition + columns_.mask.first);
  transition[columns_.reward] = 0;
  transition[columns_.discount] = 1;
}

void TransitionWriter::add_reward(std::size_t row, float reward) {
  const std::span<float> own = pending(row);
  for (std::size_t i = 0; i < static_cast<std::size_t>(own[0]); ++i) {
    float* transition = &own[1 + i * columns_.count];
    transition[columns_.reward] += transition[columns_.discount] * reward;
  }
}

void TransitionWriter::end(std::size_t row, const Outcome& outcome) {
  const std::span<float> own = pending(row);
  const auto count = static_cast<std::size_t>(own[0]);
  const std::size_t done = outcome.ended ? count : count / n_step_;
  for (std::size_t i = 0; i < count; ++i) {
    float* transition = &own[1 + i * columns_.count];
    transition[columns_.discount] *= outcome.terminated ? 0 : gamma_;
    if (i >= done) continue;
    std::copy_n(outcome.observation, columns_.next_observation.count, transition + columns_.next_observation.first);
    float* mask = transition + columns_.next_mask.first;
    outcome.terminated ? std::fill_n(mask, columns_.next_mask.count, 1.0F)
                       : std::copy_n(outcome.mask, columns_.next_mask.count, mask);
    finished.insert(finished.end(), transition, transition + columns_.count);
  }
  if (done > 0) std::ranges::copy(own.subspan(1 + done * columns_.count, (count - done) * columns_.count), &own[1]);
  own[0] = static_cast<float>(count - done);
}

void TransitionWriter::record(std::size_t row, const EnvBuffers& buffers) {
  add_reward(row, buffers.rewards[row]);
  if (buffers.ended(row)) {
    end(row, {buffers.final_observations[row], columns_.mask.count > 0 ? buffers.final_masks[row] : nullptr,
              buffers.terminated[row] != 0, true});
  } else if (buffers.acting[row] != 0) {
    end(row, {buffers.observations[row], buffers.mask(row), false, false});
  }
}

}  // namespace rollick
