#include "deploy/rounding.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/spaces.h"
#include "nn/native/tile.h"
#include "nn/precision.h"

namespace rollick {
namespace {

/// Calls `visit(layer, value)` for each layer of each tile.
template <typename Visit>
void pass_through(const Network& network, ConstMatrixView inputs, const Items& items, const Visit& visit) {
  const native::Weights weights(network.spec, network.parameters);
  std::vector<std::size_t> outputs;
  outputs.reserve(network.spec.outputs.size());
  for (const Output& output : network.spec.outputs) outputs.push_back(output.layer);
  native::Tile tile(weights, outputs, native::Tile::Use::batches);
  tile.intercept(visit);
  for (std::size_t first = 0; first < inputs.rows; first += tile.capacity()) {
    const Range rows{first, std::min(tile.capacity(), inputs.rows - first)};
    tile.forward(inputs.row_range(rows), items.rows > 0 ? items.row_range(rows) : items);
  }
}

/// The index of the largest legal logit, of `count` that are `stride` apart. `legal` may be null.
std::size_t best_of(const float* logits, std::size_t count, std::size_t stride, const float* legal) {
  std::size_t best = count;
  for (std::size_t i = 0; i < count; ++i) {
    if ((legal == nullptr || legal[i] > 0) && (best == count || logits[i * stride] > logits[best * stride])) best = i;
  }
  return best;
}

bool same_action(const float* first, const float* second, const Policy& policy, const float* legal) {
  const ActionSpace& actions = policy.spaces.actions;
  const std::size_t means = choice_count(actions);
  for (std::size_t i = 0; i < actions.low.size(); ++i) {
    const float range = actions.high[i] - actions.low[i];
    const auto in_env = [&](const float* outputs) { return policy.action_map.to_env(actions, i, outputs[means + i]); };
    if (std::abs(in_env(first) - in_env(second)) > (std::isfinite(range) ? range : 2) / 100) return false;
  }
  Range part;
  for (const int choices : actions.choices) {
    part = {part.end(), static_cast<std::size_t>(choices)};
    const float* flags = legal != nullptr ? legal + part.first : nullptr;
    if (best_of(first + part.first, part.count, 1, flags) != best_of(second + part.first, part.count, 1, flags))
      return false;
  }
  return true;
}

}  // namespace

ActivationSteps calibrate(const Network& network, ConstMatrixView inputs) {
  const NetworkSpec& spec = network.spec;
  ActivationSteps largest(spec.layers.size());
  pass_through(network, inputs, {}, [&](std::size_t layer, MatrixView value) {
    for (std::size_t row = 0; row < value.rows; ++row) {
      for (const float number : value.row(row)) largest[layer] = std::max(largest[layer], std::abs(number));
    }
  });
  ActivationSteps steps(spec.layers.size());
  for (const Layer& layer : spec.layers) {
    if (layer.kind != LayerKind::dense && layer.kind != LayerKind::convolution) continue;
    const std::size_t read = layer.inputs[0];
    // A concat may hold raw numbers of unlike sizes, which one step would not suit.
    if (spec.is_observation(read) || spec.layers[read].kind == LayerKind::concat) continue;
    if (layer.window.size * layer.window.size * spec.layers[read].width >= least_narrowed_rows &&
        std::isnormal(largest[read] / 127))
      steps[read] = largest[read] / 127;
  }
  for (const Output& output : spec.outputs) steps[output.layer] = 0;
  return steps;
}

Matrix policy_outputs(const Network& network, const CalibrationSet& samples, const ActivationSteps& steps) {
  const NetworkSpec& spec = network.spec;
  std::map<std::size_t, Range> columns;  // By layer.
  std::size_t width = 0;
  for (const Output& output : spec.outputs) {
    if (output.name == "policy" || output.name == "mean")
      width = (columns[output.layer] = {width, spec.layers[output.layer].width}).end();
  }
  const Items items = samples.items.view();
  Matrix all(items.rows > 0 ? items.count() : samples.inputs.rows(), width);
  std::map<std::size_t, std::size_t> written;
  pass_through(network, samples.inputs, items, [&](std::size_t layer, MatrixView value) {
    const float step = steps.empty() ? 0 : steps[layer];
    for (std::size_t row = 0; row < value.rows; ++row) {
      for (float& number : value.row(row).first(step > 0 ? value.columns : 0))
        number = std::clamp(std::nearbyint(number / step), -128.0F, 127.0F) * step;
      if (columns.contains(layer)) std::ranges::copy(value.row(row), all[written[layer]++] + columns[layer].first);
    }
  });
  return all;
}

double agreement(const Matrix& first, const Matrix& second, const Policy& policy, const CalibrationSet& samples) {
  const Items items = samples.items.view();
  const auto agrees = [&](std::size_t row) {
    if (items.rows == 0)
      return same_action(first[row], second[row], policy, samples.masks.rows() > 0 ? samples.masks[row] : nullptr);
    const Range own = items.of_row(row);
    return best_of(first[own.first], own.count, first.view().stride, nullptr) ==
           best_of(second[own.first], own.count, second.view().stride, nullptr);
  };
  double same = 0;
  for (std::size_t row = 0; row < samples.inputs.rows(); ++row) same += agrees(row) ? 1 : 0;
  return same / static_cast<double>(samples.inputs.rows());
}

}  // namespace rollick
