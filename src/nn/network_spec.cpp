#include "nn/network_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/seeds.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

std::size_t inputs_wanted(LayerKind kind) {
  if (kind == LayerKind::input || kind == LayerKind::constant || kind == LayerKind::bag) return 0;
  return kind == LayerKind::add || kind == LayerKind::code || kind == LayerKind::score ? 2 : 1;
}

bool takes_activation(LayerKind kind) {
  return kind == LayerKind::dense || kind == LayerKind::layer_norm || kind == LayerKind::batch_norm ||
         kind == LayerKind::add || kind == LayerKind::bag;
}

bool fits_its_inputs(const NetworkSpec& spec, const Layer& layer) {
  const auto input = [&](std::size_t which) -> const Layer& { return spec.layers[layer.inputs[which]]; };
  const auto is_alike = [&](std::size_t which) { return layer.inputs[which] > 0 && input(which).width == layer.width; };
  const auto is_number = [&](std::size_t which) {
    return input(which).kind == LayerKind::slice && input(which).width == 1;
  };
  switch (layer.kind) {
    case LayerKind::layer_norm:
    case LayerKind::pool:
      return is_alike(0);
    case LayerKind::score:
      return layer.width == 1 && layer.inputs[0] > 0 && layer.inputs[1] > 0 && input(0).width == input(1).width;
    case LayerKind::batch_norm:
      return is_alike(0) && input(0).kind == LayerKind::dense && input(0).activation == Activation::none;
    case LayerKind::add:
      return is_alike(0) && is_alike(1);
    case LayerKind::code:
      return is_alike(0) && is_number(1);
    case LayerKind::embedding:
      return is_number(0);
    case LayerKind::slice:
      return layer.inputs[0] == 0 && layer.first < input(0).width && layer.first + layer.width <= input(0).width;
    case LayerKind::one_hot:
      return (layer.inputs[0] == 0 || input(0).kind == LayerKind::slice) && layer.categories.size() == input(0).width &&
             layer.width == encoded_width(layer.categories);
    case LayerKind::table:
      return layer.inputs[0] == 0 && layer.categories.size() == input(0).width;
    case LayerKind::input:
    case LayerKind::dense:
    case LayerKind::constant:
    case LayerKind::bag:
      break;
  }
  return true;
}

bool reads_right_rows(const Layer& layer, const std::vector<bool>& by_item) {
  const auto input = [&](std::size_t which) -> bool { return by_item[layer.inputs[which]]; };
  if (layer.kind == LayerKind::add) return input(0) == input(1);
  if (layer.kind == LayerKind::pool) return input(0);
  if (layer.kind == LayerKind::score) return input(0) && !input(1);
  return layer.inputs.empty() || !input(0) || layer.kind == LayerKind::dense || layer.kind == LayerKind::layer_norm;
}

/// Gaussian vectors made orthonormal by Gram-Schmidt: the rows or the columns, whichever are fewer.
void fill_orthogonal(MatrixView weights, float gain, Random& random) {
  const std::size_t length = std::max(weights.rows, weights.columns);
  std::vector<std::vector<double>> basis(std::min(weights.rows, weights.columns), std::vector<double>(length));
  for (std::size_t i = 0; i < basis.size(); ++i) {
    std::vector<double>& vector = basis[i];
    const auto dot = [&vector](const std::vector<double>& other) {
      return std::transform_reduce(vector.begin(), vector.end(), other.begin(), 0.0);
    };
    for (double& value : vector) value = random.normal();
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      const double overlap = dot(basis[earlier]);
      for (std::size_t k = 0; k < length; ++k) vector[k] -= overlap * basis[earlier][k];
    }
    const double norm = std::sqrt(dot(vector));
    for (std::size_t k = 0; k < length; ++k) {
      vector[k] /= norm;
      (weights.rows < weights.columns ? weights[i][k] : weights[k][i]) = gain * static_cast<float>(vector[k]);
    }
  }
}

double state_count(const Layer& table) {
  double states = 1;
  for (const std::size_t count : table.categories) states *= static_cast<double>(count);
  return states;
}

double flop(const NetworkSpec& spec, double items, double first_layer_products, double other_products) {
  const std::vector<bool> by_item = spec.item_layers();
  double total = 0;
  for (const Layer& layer : spec.layers) {
    if (layer.kind != LayerKind::dense) continue;
    const double weights =
        static_cast<double>(spec.layers[layer.inputs[0]].width * layer.width) * (by_item[layer.inputs[0]] ? items : 1);
    total += 2 * weights * (spec.is_observation(layer.inputs[0]) ? first_layer_products : other_products);
  }
  return total;
}

}  // namespace

std::size_t encoded_width(const std::vector<std::size_t>& categories) {
  std::size_t width = 0;
  for (const std::size_t count : categories) width += std::max<std::size_t>(count, 1);
  return width;
}

std::size_t NetworkSpec::add(Layer layer) {
  layers.push_back(std::move(layer));
  return layers.size() - 1;
}

std::size_t NetworkSpec::output(std::string_view name) const {
  for (const Output& output : outputs) {
    if (output.name == name) return output.layer;
  }
  throw InputError(fmt::format("the network has no output {}", in_quotes(name)));
}

std::vector<Parameter> NetworkSpec::parameters() const {
  std::vector<Parameter> all;
  std::set<std::string_view> seen;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (layer.kind == LayerKind::table)
      return {{layer.name + ".weight", i, false, static_cast<std::size_t>(state_count(layer)), layer.width, 0}};
    if (is_observation(i) || inputs_wanted(layer.kind) == 2 || layer.kind == LayerKind::pool ||
        !seen.insert(layer.name).second)
      continue;
    if (layer.kind != LayerKind::constant) {
      const std::size_t rows =
          layer.kind == LayerKind::dense ? layers[layer.inputs[0]].width : std::max<std::size_t>(layer.rows, 1);
      all.push_back({layer.name + ".weight", i, false, rows, layer.width, offset});
      offset += rows * layer.width;
    }
    const auto add_row = [&](const char* suffix, Parameter::Statistic statistic) {
      all.push_back({layer.name + suffix, i, true, 1, layer.width, offset, statistic});
      offset += layer.width;
    };
    if (layer.rows == 0) add_row(".bias", Parameter::Statistic::none);
    if (layer.kind != LayerKind::batch_norm) continue;
    add_row(".mean", Parameter::Statistic::mean);
    add_row(".variance", Parameter::Statistic::variance);
  }
  return all;
}

std::size_t NetworkSpec::parameter_count() const {
  const std::vector<Parameter> all = parameters();
  return all.empty() ? 0 : all.back().range().end();
}

double NetworkSpec::forward_flop(double items_in_row) const { return flop(*this, items_in_row, 1, 1); }

// Nothing needs the gradient with respect to the input.
double NetworkSpec::training_flop(double items_in_row) const { return flop(*this, items_in_row, 2, 3); }

bool NetworkSpec::same_graph(const NetworkSpec& other) const {
  const auto shape = [](const Layer& layer) {
    return std::tie(layer.kind, layer.name, layer.inputs, layer.width, layer.activation, layer.categories, layer.first,
                    layer.rows);
  };
  return std::equal(layers.begin(), layers.end(), other.layers.begin(), other.layers.end(),
                    [&shape](const Layer& a, const Layer& b) { return shape(a) == shape(b); });
}

bool NetworkSpec::has_batch_norm() const {
  return std::any_of(layers.begin(), layers.end(),
                     [](const Layer& layer) { return layer.kind == LayerKind::batch_norm; });
}

std::size_t NetworkSpec::item_tokens() const {
  const auto bag = std::ranges::find(layers, LayerKind::bag, &Layer::kind);
  return bag == layers.end() ? 0 : bag->rows;
}

std::vector<bool> NetworkSpec::item_layers() const {
  std::vector<bool> by_item;
  for (const Layer& layer : layers) {
    const bool follows = layer.kind != LayerKind::pool && !layer.inputs.empty() && layer.inputs[0] < by_item.size() &&
                         by_item[layer.inputs[0]];
    by_item.push_back(layer.kind == LayerKind::bag || follows);
  }
  return by_item;
}

void NetworkSpec::check() const {
  const std::vector<bool> by_item = item_layers();
  if (layers.empty()) throw InputError("the network has no layers");
  std::map<std::string_view, std::tuple<LayerKind, std::size_t, std::size_t, std::size_t>> shapes;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const auto require = [&](bool holds, std::string_view problem) {
      if (!holds) throw InputError(fmt::format("layer {} of the network, {}, {}", i, in_quotes(layer.name), problem));
    };
    require((layer.kind == LayerKind::input) == (i == 0),
            "is out of place: the first layer, and no other, is the input");
    require(layer.width >= 1 && layer.width <= max_layer_width, "has a width that is out of range");
    require((layer.kind == LayerKind::embedding || layer.kind == LayerKind::bag) == (layer.rows > 0) &&
                layer.rows <= max_layer_width,
            "has a count of rows that is out of range");
    require(layer.inputs.size() == inputs_wanted(layer.kind), "has the wrong number of inputs");
    for (const std::size_t input : layer.inputs) require(input < i, "reads a layer that does not come before it");
    require(takes_activation(layer.kind) || layer.activation == Activation::none, "cannot have an activation");
    const bool encodes = layer.kind == LayerKind::one_hot || layer.kind == LayerKind::table;
    require(fits_its_inputs(*this, layer), encodes ? "does not fit the observation" : "does not fit its input");
    require(reads_right_rows(layer, by_item), "mixes up items and rows");
    require(layer.kind != LayerKind::bag || layer.rows == item_tokens(), "has other tokens than an earlier one");
    require(layer.kind != LayerKind::table || (layers.size() == 2 && state_count(layer) >= 1), "is not a whole table");
    require(layer.kind != LayerKind::table || state_count(layer) <= 0x1p32, "has more than 4,294,967,296 states");
    const std::tuple shape{layer.kind, layer.width, layer.inputs.empty() ? 0 : layers[layer.inputs[0]].width,
                           layer.rows};
    require(shapes.emplace(layer.name, shape).first->second == shape,
            "shares parameters with a layer of another shape");
  }
  for (const Output& output : outputs) {
    if (output.layer == 0 || output.layer >= layers.size()) {
      throw InputError(fmt::format("output {} of the network names no layer", in_quotes(output.name)));
    }
  }
}

void Network::share_from(const NetworkSpec& other, std::span<const float> values) {
  parameters.resize(spec.parameter_count());
  std::map<std::string, Range> offered;
  for (const Parameter& parameter : other.parameters()) offered[parameter.name] = parameter.range();
  for (const Parameter& parameter : spec.parameters()) {
    const auto found = offered.find(parameter.name);
    if (found != offered.end() && found->second.count == parameter.range().count)
      std::copy_n(&values[found->second.first], found->second.count, &parameters[parameter.offset]);
  }
}

std::vector<float> initial_parameters(const NetworkSpec& spec, std::uint64_t seed) {
  std::vector<float> values(spec.parameter_count());
  for (const Parameter& parameter : spec.parameters()) {
    const Layer& layer = spec.layers[parameter.layer];
    const MatrixView matrix{values.data() + parameter.offset, parameter.rows, parameter.columns, parameter.columns};
    if (layer.kind == LayerKind::constant) std::fill_n(matrix.data, layer.width, layer.initial);
    if (parameter.is_bias && parameter.statistic != Parameter::Statistic::variance) continue;
    Random random = generator(seed, parameter.layer, Purpose::weights);
    if (layer.kind == LayerKind::layer_norm || layer.kind == LayerKind::batch_norm) {
      std::fill_n(matrix.data, layer.width, 1.0F);
    } else if (layer.rows > 0) {
      std::generate_n(matrix.data, parameter.range().count,
                      [&] { return layer.initial * static_cast<float>(random.normal()); });
    } else {
      fill_orthogonal(matrix, layer.initial, random);
    }
  }
  return values;
}

}  // namespace rollick
