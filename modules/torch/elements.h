#pragma once

// The kernels of our own, as the work for one element. CUDA and the host both compile this file. Each body is a scalar
// twin of the CPU's kernels, and each pointer is into the memory of the device.

#include <cstdint>
#include <variant>

#include "domains/narde/steps.h"
#include "kernels/advantages_scalar.h"
#include "kernels/losses_scalar.h"
#include "rollout_elements.h"

namespace rollick::libtorch {

// In these three, neighbouring elements touch neighbouring numbers.

struct EstimateAdvantages {
  kernels::Trajectories rollout;
  float gamma;
  float lambda;
  MatrixView advantages;

  ROLLICK_HOST_DEVICE void operator()(std::size_t env) const {
    kernels::scalar::estimate_advantages(rollout, gamma, lambda, advantages, env);
  }
};

struct NormalizeAdvantages {
  float* advantages;
  const kernels::LossSettings* settings;

  ROLLICK_HOST_DEVICE void operator()(std::size_t row) const {
    advantages[row] = kernels::scalar::normalized_advantage(advantages[row], *settings);
  }
};

struct ClippedObjective {
  const float* log_ratios;
  const float* advantages;
  const kernels::LossSettings* settings;
  MatrixView results;  ///< [4, rows]: the loss, its divergence, whether it was clipped, and its weighted gradient.

  ROLLICK_HOST_DEVICE void operator()(std::size_t row) const {
    kernels::LossSums sums;
    results[3][row] = kernels::scalar::surrogate(log_ratios[row], advantages[row], *settings, sums);
    results[0][row] = static_cast<float>(sums.loss);
    results[1][row] = static_cast<float>(sums.kl);
    results[2][row] = static_cast<float>(sums.clipped);
  }
};

/// Tight rows of bytes. An element is a board, so a GPU first moves a block's rows into shared memory.
template <int turn_bytes, int result_bytes>
struct BoardRows {
  static constexpr int turn_width = turn_bytes;
  static constexpr int result_width = result_bytes;

  const std::int8_t* boards;
  const std::int8_t* turns;
  std::int8_t* results;
};

struct RotateBoards : BoardRows<0, narde::points> {
  ROLLICK_HOST_DEVICE void operator()(std::size_t row) const {
    narde::rotate_board(boards + row * narde::points, results + row * result_width);
  }
};

struct FindBlocks : BoardRows<0, 1> {
  ROLLICK_HOST_DEVICE void operator()(std::size_t row) const {
    results[row] = narde::has_illegal_block(boards + row * narde::points) ? 1 : 0;
  }
};

struct FindActions : BoardRows<4, narde::actions> {
  ROLLICK_HOST_DEVICE void operator()(std::size_t row) const {
    narde::write_valid_actions(boards + row * narde::points, turns + row * turn_width,
                               reinterpret_cast<bool*>(results + row * result_width));
  }
};

using Kernel = std::variant<EstimateAdvantages, NormalizeAdvantages, ClippedObjective, PrepareInputs, SampleActions,
                            RecordStep, CenterRewards, FinishRows, RotateBoards, FindBlocks, FindActions>;

}  // namespace rollick::libtorch
