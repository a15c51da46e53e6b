#pragma once

// PPO's rollout on a device, as the work for one env. CUDA and the host both compile this file. It follows PpoWorker
// and Actor, and draws the same random numbers.

#include <cmath>
#include <cstdint>

#include "core/moments.h"
#include "kernels/advantages_scalar.h"
#include "kernels/losses.h"
#include "kernels/softmax_scalar.h"
#include "rollick/detail/device_env.h"

namespace rollick::libtorch {

/// What a VecEnv or an Actor would throw for. Its fields are doubles, so that a tensor can hold it.
struct Fault {
  enum Kind { observation, reward, mask, network };

  double steps_left = 0;  ///< 0 if there is no fault, so that the earliest is the largest.
  double kind = 0;
  double index = 0;  ///< Of the observation's number, or the action's part.
  double value = 0;
};

/// The rows of RolloutArrays::moments. Each number of the observation has one, from `observations` on.
struct Measured {
  enum : std::size_t { ongoing, terminal, terminated_lengths, truncated_lengths, returns, targets, observations };
};

/// How one number of an observation becomes the network's input.
struct InputRule {
  float mean = 0;
  float scale = 1;
  float limit = INFINITY;
  float categories = 0;
};

/// How a real number of an action goes to the env.
struct ActionRule {
  float offset;
  float scale;
  float low;
  float high;
};

/// Every pointer is into the memory of the device.
struct RolloutArrays {
  detail::DeviceEnvArrays envs;
  Random* action_randoms;
  int* choices;  ///< These two are the arrays that `envs` reads its actions from.
  float* action_values;
  const int* choice_counts;  ///< Of each discrete part.
  const ActionRule* action_rules;
  const InputRule* input_rules;
  std::size_t horizon;
  double gamma;

  MatrixView rows;  ///< In RolloutColumns.
  Range mask_columns;

  /// The network's inputs. First each env's present one; then, for each stretch of `max_steps` steps, the final one of
  /// the episode that the time limit ended in it.
  MatrixView inputs;
  const float* last_values;  ///< Of each of those rows, after the last step.

  // [horizon, envs], but `values` has one row more.
  MatrixView rewards;
  MatrixView values;
  MatrixView continues;
  MatrixView terminal;
  MatrixView final_values;
  MatrixView advantages;
  View<double> ended_returns;
  View<double> ended_lengths;  ///< 0 where no episode ended.

  double* episode_returns;
  std::int64_t* episode_lengths;
  double* discounted_returns;
  View<Moments> moments;  ///< [Measured, envs]
  Fault* faults;

  ROLLICK_HOST_DEVICE float* row(std::size_t env, std::size_t step) const { return rows[env * horizon + step]; }

  ROLLICK_HOST_DEVICE std::size_t final_row(std::size_t env, std::size_t step) const {
    return (1 + step / static_cast<std::size_t>(envs.max_steps)) * envs.step.count + env;
  }

  /// Records the env's first fault. The rollout goes on with the 0 that this returns, and the host throws afterwards.
  ROLLICK_HOST_DEVICE float fail(std::size_t env, std::size_t step, Fault::Kind kind, std::size_t index,
                                 float value) const {
    if (faults[env].steps_left == 0)
      faults[env] = {static_cast<double>(horizon + 1 - step), static_cast<double>(kind), static_cast<double>(index),
                     value};
    return 0;
  }

  ROLLICK_HOST_DEVICE void normalize(std::size_t env, std::size_t step, const float* observations, float* input) const {
    for (std::size_t i = 0; i < envs.observation_size; ++i) {
      const InputRule& rule = input_rules[i];
      const float value = observations[env * envs.observation_size + i];
      const bool is_valid = rule.categories > 0 ? value >= 0 && value < rule.categories && value == std::floor(value)
                                                : std::isfinite(value);
      input[i] = is_valid ? std::fmin(std::fmax((value - rule.mean) * rule.scale, -rule.limit), rule.limit)
                          : fail(env, step, Fault::observation, i, value);
    }
  }
};

/// Prepares the first input of a rollout.
struct PrepareInputs {
  RolloutArrays arrays;

  ROLLICK_HOST_DEVICE void operator()(std::size_t env) const {
    arrays.normalize(env, 0, arrays.envs.observations, arrays.inputs[env]);
  }
};

/// Draws an action, and records all that is known before the env's step.
struct SampleActions {
  RolloutArrays arrays;
  std::size_t step;
  MatrixView outputs;  ///< For each env: logits, means, log deviations and the value.

  ROLLICK_HOST_DEVICE void operator()(std::size_t env) const {
    float* row = arrays.row(env, step);
    float* output = outputs[env];
    const std::size_t width = arrays.envs.observation_size;
    for (std::size_t i = 0; i < width; ++i) {
      row[i] = arrays.inputs[env][i];
      arrays.moments[Measured::observations + i][env].add(arrays.envs.observations[env * width + i]);
    }
    for (std::size_t i = 0; i < outputs.columns; ++i) {
      if (!std::isfinite(output[i])) output[i] = arrays.fail(env, step, Fault::network, i, output[i]);
    }
    float* mask = row + arrays.mask_columns.first;
    for (std::size_t i = 0; i < arrays.mask_columns.count; ++i)
      mask[i] = arrays.envs.legal[env * arrays.mask_columns.count + i] ? 1 : 0;
    float& log_probability = row[arrays.mask_columns.end()] = 0;
    draw_choices(env, mask, row + width, log_probability);
    draw_gaussians(env, row + width, log_probability);
    arrays.values[step][env] = output[outputs.columns - 1];
  }

  ROLLICK_HOST_DEVICE void draw_choices(std::size_t env, const float* mask, float* action,
                                        float& log_probability) const {
    Range choices;
    for (std::size_t part = 0; part < arrays.envs.step.discrete_parts; ++part) {
      choices = {choices.end(), static_cast<std::size_t>(arrays.choice_counts[part])};
      const MatrixView logits{outputs[env] + choices.first, choices.count, 1, 1};
      const ConstMatrixView legal{mask + choices.first, arrays.mask_columns.count > 0 ? choices.count : 0, 1, 1};
      kernels::scalar::log_softmax(logits, legal);
      const float uniform = static_cast<float>(arrays.action_randoms[env].bits() >> 40) * 0x1p-24F;
      kernels::scalar::choose(logits, &uniform, action + part, &log_probability);
      const int choice = static_cast<int>(action[part]);
      if (!legal.empty() && legal.data[choice] == 0) arrays.fail(env, step, Fault::mask, part, 0);
      arrays.choices[env * arrays.envs.step.action_size + part] = choice;
    }
  }

  ROLLICK_HOST_DEVICE void draw_gaussians(std::size_t env, float* action, float& log_probability) const {
    const std::size_t parts = arrays.envs.step.discrete_parts;
    const std::size_t reals = arrays.envs.step.action_size - parts;
    const float* means = outputs[env] + outputs.columns - 1 - 2 * reals;
    for (std::size_t i = 0; i < reals; ++i) {
      const float log_std = means[reals + i];
      const auto z = static_cast<float>(arrays.action_randoms[env].normal());
      float sample = means[i] + z * std::exp(log_std);
      if (!std::isfinite(sample)) sample = arrays.fail(env, step, Fault::network, i, sample);
      const ActionRule& rule = arrays.action_rules[i];
      action[parts + i] = sample;
      arrays.action_values[env * arrays.envs.step.action_size + parts + i] =
          std::fmin(std::fmax(rule.offset + rule.scale * sample, rule.low), rule.high);
      log_probability -= z * z / 2 + log_std + kernels::half_log_two_pi;
    }
  }
};

/// Records what the env's step gave, and prepares the next input.
struct RecordStep {
  RolloutArrays arrays;
  std::size_t step;

  ROLLICK_HOST_DEVICE void operator()(std::size_t env) const {
    const Outcome outcome = arrays.envs.step.outcomes[env];
    const bool truncated = arrays.envs.truncated[env];
    const bool ended = outcome.terminated || truncated;
    const float reward =
        std::isfinite(outcome.reward) ? outcome.reward : arrays.fail(env, step, Fault::reward, 0, outcome.reward);
    arrays.rewards[step][env] = reward;
    arrays.continues[step][env] = ended ? 0 : 1;
    arrays.terminal[step][env] = outcome.terminated ? 1 : 0;
    arrays.moments[outcome.terminated ? Measured::terminal : Measured::ongoing][env].add(reward);

    const double discounted = arrays.discounted_returns[env] * arrays.gamma + reward;
    arrays.moments[Measured::returns][env].add(discounted);
    arrays.ended_returns[step][env] = arrays.episode_returns[env] += reward;
    const auto length = static_cast<double>(++arrays.episode_lengths[env]);
    arrays.ended_lengths[step][env] = ended ? length : 0;
    arrays.discounted_returns[env] = ended ? 0 : discounted;
    if (ended) {
      arrays.moments[truncated ? Measured::truncated_lengths : Measured::terminated_lengths][env].add(length);
      arrays.episode_returns[env] = 0;
      arrays.episode_lengths[env] = 0;
    }
    if (truncated)
      arrays.normalize(env, step, arrays.envs.final_observations, arrays.inputs[arrays.final_row(env, step)]);
    arrays.normalize(env, step, arrays.envs.observations, arrays.inputs[env]);
  }
};

struct CenterRewards {
  RolloutArrays arrays;
  double ongoing;
  double terminal;

  ROLLICK_HOST_DEVICE void operator()(std::size_t env) const {
    Moments returns;
    double discounted = 0;
    for (std::size_t step = arrays.horizon; step-- > 0;) {
      float& reward = arrays.rewards[step][env];
      reward = static_cast<float>(reward - (arrays.terminal[step][env] != 0 ? terminal : ongoing));
      returns.add(discounted = reward + arrays.gamma * arrays.continues[step][env] * discounted);
    }
    arrays.moments[Measured::returns][env] = returns;
  }
};

/// Scales the rewards, and writes each row's value, advantage and value target.
struct FinishRows {
  RolloutArrays arrays;
  float scale;
  float limit;
  float lambda;

  ROLLICK_HOST_DEVICE void operator()(std::size_t env) const {
    arrays.values[arrays.horizon][env] = arrays.last_values[env];
    for (std::size_t step = 0; step < arrays.horizon; ++step) {
      const bool truncated = arrays.continues[step][env] == 0 && arrays.terminal[step][env] == 0;
      arrays.final_values[step][env] = truncated ? arrays.last_values[arrays.final_row(env, step)] : 0;
      arrays.rewards[step][env] = std::fmin(std::fmax(arrays.rewards[step][env] * scale, -limit), limit);
    }
    kernels::scalar::estimate_advantages({arrays.rewards, arrays.values, arrays.continues, arrays.final_values},
                                         static_cast<float>(arrays.gamma), lambda, arrays.advantages, env);
    Moments targets;
    for (std::size_t step = 0; step < arrays.horizon; ++step) {
      float* last_columns = arrays.row(env, step) + arrays.rows.columns - 3;
      last_columns[0] = arrays.values[step][env];
      last_columns[1] = arrays.advantages[step][env];
      targets.add(last_columns[2] = last_columns[0] + last_columns[1]);
    }
    arrays.moments[Measured::targets][env] = targets;
  }
};

}  // namespace rollick::libtorch
