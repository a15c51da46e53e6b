// Every kernel but the products, on one tile of rows unless it works on a whole rollout or a whole network.

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/adam.h"
#include "kernels/advantages.h"
#include "kernels/elementwise.h"
#include "kernels/layer_norm.h"
#include "kernels/losses.h"
#include "kernels/softmax.h"
#include "micro.h"
#include "nn/native/tile.h"

namespace rollick::micro {
namespace {

using benchmark::State;
using native::tile_rows;

constexpr std::size_t horizon = 128;
constexpr kernels::LossSettings loss_settings{.weight = 1.0F / tile_rows, .clip = 0.2F, .entropy_bonus = 0.01F};

/// A layer's [tile_rows, width] values, and some rows as wide.
struct Layer {
  std::size_t width;
  std::size_t elements = tile_rows * width;
  Random random{};
  Matrix input = uniform_matrix(tile_rows, width, random);
  Matrix other = uniform_matrix(tile_rows, width, random);
  Matrix output{tile_rows, width};
  Matrix parameters = uniform_matrix(2, width, random, 0.5, 1.5);
  Matrix sums{2, width};
  Matrix statistics{tile_rows, 2};
};

void add(State& state, std::size_t width) {
  Layer x{width};
  measure(state, "elements", x.elements, [&] { kernels::add(x.input, x.other, Activation::tanh, x.output); });
}

/// With ReLU, since tanh's slope would shrink the gradient to zero over many calls.
void multiply_by_derivative(State& state, std::size_t width) {
  Layer x{width};
  measure(state, "elements", x.elements, [&] { kernels::multiply_by_derivative(Activation::relu, x.input, x.other); });
}

void add_column_sums(State& state, std::size_t width) {
  Layer x{width};
  measure(state, "elements", x.elements, [&] { kernels::add_column_sums(x.input, x.sums[0]); });
}

void layer_norm(State& state, std::size_t width) {
  Layer x{width};
  const kernels::LayerNorm norm{x.input, x.parameters[0], x.statistics};
  measure(state, "elements", x.elements,
          [&] { kernels::layer_norm(norm, x.parameters[1], Activation::relu, x.output); });
}

void layer_norm_backward(State& state, std::size_t width) {
  Layer x{width};
  const kernels::LayerNorm norm{x.input, x.parameters[0], x.statistics};
  kernels::layer_norm(norm, x.parameters[1], Activation::relu, x.output);
  measure(state, "elements", x.elements,
          [&] { kernels::layer_norm_backward(norm, x.other, x.output, x.sums[0], x.sums[1]); });
}

void standardize(State& state, std::size_t width) {
  Layer x{width};
  measure(state, "elements", x.elements,
          [&] { kernels::standardize(x.input, x.parameters[0], x.parameters[1], 10, x.output); });
}

void transpose(State& state, std::size_t width) {
  Layer x{width};
  Matrix turned(width, tile_rows);
  measure(state, "elements", x.elements, [&] { kernels::transpose(x.input, turned); });
}

void gather_rows(State& state, std::size_t width) {
  constexpr int samples = 64 * horizon;
  Layer x{width};
  const Matrix rollout = uniform_matrix(samples, width, x.random);
  std::vector<std::uint32_t> order(samples);
  for (std::uint32_t& row : order) row = static_cast<std::uint32_t>(x.random.below(samples));
  std::size_t first = 0;
  measure(state, "rows", tile_rows, [&] {
    kernels::gather_rows(rollout, {&order[first], tile_rows}, x.output);
    first = (first + tile_rows) % samples;
  });
}

/// A policy's planar outputs for one tile, and what it drew from them.
struct Decisions {
  explicit Decisions(std::size_t choices)
      : log_probabilities(uniform_matrix(choices, tile_rows, random)), gradient(choices, tile_rows) {
    kernels::log_softmax(log_probabilities, {});
    draw();
  }

  void draw() { kernels::choose(log_probabilities, uniforms[0], actions[0], chosen[0]); }

  Random random;
  Matrix log_probabilities;
  Matrix gradient;
  Matrix uniforms = uniform_matrix(1, tile_rows, random, 0, 1);
  Matrix advantages = uniform_matrix(1, tile_rows, random);
  Matrix actions{1, tile_rows};
  Matrix chosen{1, tile_rows};
};

void log_softmax(State& state, std::size_t choices) {
  Decisions x(choices);
  measure(state, "rows", tile_rows, [&] { kernels::log_softmax(x.log_probabilities, {}); });
}

void choose(State& state, std::size_t choices) {
  Decisions x(choices);
  measure(state, "rows", tile_rows, [&] { x.draw(); });
}

void categorical_policy_loss(State& state, std::size_t choices) {
  Decisions x(choices);
  const std::array parts{static_cast<int>(choices)};
  const kernels::PolicyTargets targets{x.actions, x.chosen[0], x.advantages[0]};
  measure(state, "rows", tile_rows,
          [&] { kernels::policy_loss(x.log_probabilities, parts, targets, loss_settings, x.gradient); });
}

void gaussian_policy_loss(State& state, std::size_t size) {
  Random random;
  const Matrix parameters = uniform_matrix(2 * size, tile_rows, random, -0.2, 0.2);
  const Matrix actions = uniform_matrix(size, tile_rows, random);
  const double typical = -1.1 * static_cast<double>(size);  // Leaves some ratios inside the clip range.
  const Matrix old = uniform_matrix(1, tile_rows, random, typical - 0.2, typical + 0.2);
  const Matrix advantages = uniform_matrix(1, tile_rows, random);
  Matrix gradient(2 * size, tile_rows);
  const kernels::PolicyTargets targets{actions, old[0], advantages[0]};
  measure(state, "rows", tile_rows, [&] { kernels::policy_loss(parameters, {}, targets, loss_settings, gradient); });
}

void value_loss(State& state, std::size_t rows) {
  Random random;
  const Matrix values = uniform_matrix(1, rows, random);
  const Matrix targets = uniform_matrix(2, rows, random);
  Matrix gradient(1, rows);
  measure(state, "rows", rows, [&] { kernels::value_loss(values, targets[0], targets[1], loss_settings, gradient); });
}

void estimate_advantages(State& state, std::size_t envs) {
  Random random;
  const Matrix rewards = uniform_matrix(horizon, envs, random);
  const Matrix values = uniform_matrix(horizon + 1, envs, random);
  const Matrix final_values(horizon, envs);
  Matrix continues(horizon, envs);
  for (std::size_t step = 0; step < horizon; ++step) {
    for (float& value : continues.view().row(step)) value = random.below(100) == 0 ? 0 : 1;
  }
  Matrix advantages(horizon, envs);
  const kernels::Trajectories rollout{rewards, values, continues, final_values};
  measure(state, "steps", horizon * envs, [&] { kernels::estimate_advantages(rollout, 0.99F, 0.95F, advantages); });
}

void moments_of(State& state, std::size_t count) {
  Random random;
  const Matrix values = uniform_matrix(1, count, random);
  measure(state, "elements", count, [&] { kernels::moments_of(values.view().row(0)); });
}

void sum_in_order(State& state, std::size_t count) {
  Random random;
  const Matrix gradients = uniform_matrix(4, count, random);
  const std::array parts{gradients[0], gradients[1], gradients[2], gradients[3]};
  Matrix total(1, count);
  measure(state, "parameters", count, [&] { kernels::sum_in_order(parts, {0, count}, total[0]); });
}

void adam(State& state, std::size_t count) {
  Random random;
  Matrix values = uniform_matrix(2, count, random);
  Matrix moments(2, count);
  const kernels::AdamArrays arrays{values[0], values[1], moments[0], moments[1]};
  std::int64_t step = 0;
  measure(state, "parameters", count, [&] {
    kernels::adam(arrays, {0, count}, {.max_gradient_norm = 0.5}, ++step, 1);
  });
}

/// `meaning` says what the sizes count.
void at_sizes(const char* name, void (*body)(State&, std::size_t), const char* meaning,
              std::initializer_list<std::size_t> sizes) {
  for (const std::size_t size : sizes) enrol(fmt::format("{}/{}:{}", name, meaning, size), body, size);
}

}  // namespace

void register_kernels() {
  at_sizes("add", add, "width", {64, 256});
  at_sizes("multiply_by_slope", multiply_by_derivative, "width", {64, 256});
  at_sizes("add_column_sums", add_column_sums, "width", {64, 256});
  at_sizes("layer_norm", layer_norm, "width", {64, 256});
  at_sizes("layer_norm_backward", layer_norm_backward, "width", {64, 256});
  at_sizes("standardize", standardize, "width", {4, 64});
  at_sizes("transpose", transpose, "width", {2, 64, 256});
  at_sizes("gather_rows", gather_rows, "width", {4, 64});
  at_sizes("log_softmax", log_softmax, "choices", {2, 18});
  at_sizes("choose", choose, "choices", {2, 18});
  at_sizes("categorical_policy_loss", categorical_policy_loss, "choices", {2, 18});
  at_sizes("gaussian_policy_loss", gaussian_policy_loss, "size", {1, 6});
  at_sizes("value_loss", value_loss, "rows", {tile_rows});
  at_sizes("estimate_advantages", estimate_advantages, "envs", {16, 256});
  at_sizes("moments_of", moments_of, "count", {128, 4096});
  // About the parameters of an actor and a critic, each with two hidden layers of 64 or of 256.
  at_sizes("sum_in_order", sum_in_order, "count", {9216, 135168});
  at_sizes("adam", adam, "count", {9216, 135168});
}

}  // namespace rollick::micro
