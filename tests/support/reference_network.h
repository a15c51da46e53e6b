#pragma once

// A network and its losses in doubles, straight from their definitions.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/moments.h"
#include "kernels/layer_norm.h"
#include "nn/backend.h"

namespace rollick::reference {

using Values = std::vector<double>;

class Network {
 public:
  Network(NetworkSpec spec, std::span<const float> flat)
      : parameters(flat.begin(), flat.end()), spec_(std::move(spec)) {
    for (const Parameter& parameter : spec_.parameters()) offsets_[parameter.name] = parameter.offset;
  }

  /// The value of every layer.
  std::vector<Values> forward(const float* input) const { return forward({input, 1, 0, 0}, false)[0]; }

  /// The same for each row. While `learning`, BatchNorm takes its statistics from these rows.
  std::vector<std::vector<Values>> forward(ConstMatrixView inputs, bool learning) const {
    std::vector<std::vector<Values>> rows;
    for (std::size_t row = 0; row < inputs.rows; ++row)
      rows.push_back({Values(inputs[row], inputs[row] + spec_.layers[0].width)});
    for (const Layer& layer : std::span(spec_.layers).subspan(1)) {
      for (std::vector<Values>& values : rows) values.push_back(before_activation(layer, values));
      if (layer.kind == LayerKind::batch_norm) normalize(layer, rows, learning);
      for (std::vector<Values>& values : rows) {
        for (double& value : values.back()) {
          if (layer.activation == Activation::tanh) value = std::tanh(value);
          if (layer.activation == Activation::relu) value = std::max(value, 0.0);
        }
      }
    }
    return rows;
  }

  Values parameters;

 private:
  const double* array(const Layer& layer, const char* suffix) const {
    return &parameters[offsets_.at(layer.name + suffix)];
  }

  void normalize(const Layer& layer, std::vector<std::vector<Values>>& rows, bool learning) const {
    for (std::size_t j = 0; j < layer.width; ++j) {
      Moments moments;
      for (const std::vector<Values>& values : rows) moments.add(values.back()[j]);
      const double mean = learning ? moments.mean : array(layer, ".mean")[j];
      const double variance = learning ? moments.variance() : array(layer, ".variance")[j];
      const double scale = array(layer, ".weight")[j] / std::sqrt(variance + kernels::layer_norm_epsilon);
      for (std::vector<Values>& values : rows)
        values.back()[j] = (values.back()[j] - mean) * scale + array(layer, ".bias")[j];
    }
  }

  Values before_activation(const Layer& layer, const std::vector<Values>& values) const {
    if (layer.kind == LayerKind::batch_norm) return values[layer.inputs[0]];
    if (layer.kind == LayerKind::slice) return {&values[0][layer.first], &values[0][layer.first] + layer.width};
    if (layer.kind == LayerKind::embedding) {
      const double* row = array(layer, ".weight") + static_cast<std::size_t>(values[layer.inputs[0]][0]) * layer.width;
      return {row, row + layer.width};
    }
    if (layer.kind == LayerKind::code) {
      const Values& logits = values[layer.inputs[0]];
      Values code(layer.width);
      code[static_cast<std::size_t>(std::max_element(logits.begin(), logits.end()) - logits.begin())] =
          values[layer.inputs[1]][0];
      return code;
    }
    if (layer.kind == LayerKind::add) {
      Values sum = values[layer.inputs[0]];
      for (std::size_t j = 0; j < layer.width; ++j) sum[j] += values[layer.inputs[1]][j];
      return sum;
    }
    const double* bias = &parameters[offsets_.at(layer.name + ".bias")];
    Values out(bias, bias + layer.width);
    if (layer.kind == LayerKind::constant) return out;
    const double* weight = &parameters[offsets_.at(layer.name + ".weight")];
    const Values& input = values[layer.inputs[0]];
    if (layer.kind == LayerKind::dense) {
      for (std::size_t k = 0; k < input.size(); ++k) {
        for (std::size_t j = 0; j < layer.width; ++j) out[j] += input[k] * weight[k * layer.width + j];
      }
      return out;
    }
    const auto width = static_cast<double>(layer.width);
    const double mean = std::reduce(input.begin(), input.end()) / width;
    double variance = 0;
    for (const double value : input) variance += (value - mean) * (value - mean) / width;
    for (std::size_t j = 0; j < layer.width; ++j) {
      out[j] += weight[j] * (input[j] - mean) / std::sqrt(variance + kernels::layer_norm_epsilon);
    }
    return out;
  }

  NetworkSpec spec_;
  std::map<std::string, std::size_t> offsets_;
};

struct Likelihood {
  double log_probability = 0;
  double entropy = 0;
};

/// Of the action in a dataset's `row`, given the values of the layers.
inline Likelihood likelihood(const Loss& loss, const std::vector<Values>& values, const float* row) {
  Likelihood result;
  const Values& policy = values[loss.outputs[0]];
  for (std::size_t k = 0; k < loss.target.count - loss.choices.size(); ++k) {
    const double variance = std::exp(2 * values[loss.outputs.back()][k]);
    const double distance =
        row[loss.target.first + loss.choices.size() + k] - values[loss.outputs[loss.outputs.size() - 2]][k];
    result.log_probability -= (distance * distance / variance + std::log(2 * std::numbers::pi * variance)) / 2;
    result.entropy += std::log(2 * std::numbers::pi * std::numbers::e * variance) / 2;
  }
  Range range;
  for (std::size_t part = 0; part < loss.choices.size(); ++part) {
    range = {range.end(), static_cast<std::size_t>(loss.choices[part])};
    Values odds;
    for (std::size_t c = range.first; c < range.end(); ++c) {
      odds.push_back(loss.mask.count == 0 || row[loss.mask.first + c] > 0 ? std::exp(policy[c]) : 0);
    }
    const double total = std::reduce(odds.begin(), odds.end());
    for (const double one : odds) result.entropy -= one > 0 ? one / total * std::log(one / total) : 0;
    result.log_probability += std::log(odds[static_cast<std::size_t>(row[loss.target.first + part])] / total);
  }
  return result;
}

inline double cross_entropy(const Loss& loss, const std::vector<Values>& values, const float* row) {
  const Values& logits = values[loss.outputs[0]];
  const std::size_t width = loss.choices.empty() ? logits.size() : static_cast<std::size_t>(loss.choices[0]);
  double total = 0;
  const auto legal = [&](std::size_t c) { return loss.mask.count == 0 || row[loss.mask.first + c] != 0; };
  for (std::size_t c = 0; c < logits.size(); ++c) {
    if (!legal(c)) continue;
    double odds = 0;
    for (std::size_t k = 0; k < width; ++k) odds += legal(k) ? std::exp(logits[c / width * width + k] - logits[c]) : 0;
    total += (loss.target_layer > 0 ? values[loss.target_layer][c] : row[loss.target.first + c]) * std::log(odds);
  }
  return total;
}

/// `held` has the target, as values that do not move with the parameters.
inline double squared_error(const Loss& loss, const std::vector<Values>& values, const std::vector<Values>& held,
                            const float* row) {
  double total = 0;
  for (std::size_t c = 0; c < held[loss.target_layer].size(); ++c)
    total += std::pow(values[loss.outputs[0]][c] - held[loss.target_layer][c], 2);
  return row[loss.mask.first] * total;
}

/// The loss and the entropy of one row.
inline LossSums row_loss(const Loss& loss, const std::vector<Values>& values, const float* row) {
  const double clip = loss.settings.clip;
  const double old = row[loss.old];
  if (loss.kind == Loss::Kind::value) {
    const double value = values[loss.outputs[0]][0];
    const double clipped = clip > 0 ? std::clamp(value, old - clip, old + clip) : value;
    return {std::max(std::pow(value - row[loss.target.first], 2), std::pow(clipped - row[loss.target.first], 2))};
  }
  const Likelihood taken = likelihood(loss, values, row);
  const double ratio = std::exp(taken.log_probability - old);
  const double advantage = (double{row[loss.advantage]} - loss.settings.advantage_mean) * loss.settings.advantage_scale;
  return {-std::min(ratio * advantage, std::clamp(ratio, 1 - clip, 1 + clip) * advantage), taken.entropy};
}

}  // namespace rollick::reference
