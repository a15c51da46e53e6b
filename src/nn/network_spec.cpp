#include "nn/network_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// The rows of NAME.weight; 0 if the layer has none.
std::size_t weight_rows(const NetworkSpec& spec, const Layer& layer) {
  if (layer.kind == LayerKind::dense || layer.kind == LayerKind::convolution)
    return layer.window.size * layer.window.size * spec.layers[layer.inputs[0]].width;
  if (layer.kind == LayerKind::layer_norm || layer.kind == LayerKind::batch_norm) return 1;
  return layer.kind == LayerKind::gru ? layer.width : layer.rows;
}

/// Of one layer's product, where it reads that extent.
double product_flop(const NetworkSpec& spec, const Layer& layer, const Extent& read, double items) {
  double uses = read.kind == Extent::Kind::items || read.kind == Extent::Kind::entities
                    ? items
                    : static_cast<double>(read.count());
  if (layer.kind == LayerKind::convolution)
    uses = static_cast<double>(layer.window.links(read.height) * layer.window.links(read.length));
  return 2 * uses * static_cast<double>(spec.layers[layer.inputs[0]].width * layer.width);
}

/// Of the layers whose name contains `part_of_name`.
double flop(const NetworkSpec& spec, double items, bool with_backward, std::string_view part_of_name = {}) {
  const std::vector<Extent> extents = spec.extents();
  const std::vector<bool> takes_gradient = spec.gradient_paths();
  double total = 0;
  for (const Layer& layer : spec.layers) {
    if (layer.kind != LayerKind::dense && layer.kind != LayerKind::convolution && layer.kind != LayerKind::gru)
      continue;
    if (layer.name.find(part_of_name) == std::string::npos) continue;
    const int backward_products = (layer.frozen ? 0 : 1) + (takes_gradient[layer.inputs[0]] ? 1 : 0);
    total += product_flop(spec, layer, extents[layer.inputs[0]], items) * (with_backward ? 1 + backward_products : 1);
  }
  return total;
}

Extent extent_of(const Layer& layer, std::size_t index, const Extent& read) {
  switch (layer.kind) {
    case LayerKind::bag:
      return {Extent::Kind::items};
    case LayerKind::grid:
      return {Extent::Kind::grid, layer.height, layer.length};
    case LayerKind::entities:
      return {Extent::Kind::entities, layer.height, 1, index};
    case LayerKind::convolution:
    case LayerKind::max_pool:
      return {Extent::Kind::grid, layer.window.places(read.height), layer.window.places(read.length)};
    case LayerKind::pool:
    case LayerKind::mean:
    case LayerKind::attention_pool:
    case LayerKind::flatten:
      return {};
    default:
      return read;
  }
}

}  // namespace

std::size_t encoded_width(const std::vector<std::size_t>& categories) {
  std::size_t width = 0;
  for (const std::size_t count : categories) width += std::max<std::size_t>(count, 1);
  return width;
}

std::size_t NetworkSpec::add(Layer layer) {
  const Activation activation = layer.activation;
  layers.push_back(std::move(layer));
  return layers.back().kind == LayerKind::identity ? layers.size() - 1 : activate(activation);
}

std::size_t NetworkSpec::activate(Activation activation) {
  layers.back().activation = is_fused(activation) ? activation : Activation::none;
  if (is_fused(activation)) return layers.size() - 1;
  return add({.kind = LayerKind::identity,
              .name = layers.back().name + ".activated",
              .inputs = {layers.size() - 1},
              .width = layers.back().width,
              .activation = activation,
              .constants = {activation == Activation::leaky_relu ? 0.01F : 1, 0}});
}

std::size_t NetworkSpec::output(std::string_view name) const {
  for (const Output& output : outputs) {
    if (output.name == name) return output.layer;
  }
  throw InputError(fmt::format("the network has no output {}", in_quotes(name)));
}

std::vector<std::size_t> NetworkSpec::output_layers(const std::vector<std::string>& names) const {
  std::vector<std::size_t> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(output(name));
  return found;
}

std::vector<std::size_t> NetworkSpec::layers_behind(const std::vector<std::size_t>& wanted) const {
  std::set<std::size_t> needed(wanted.begin(), wanted.end());
  for (std::size_t i = layers.size(); i-- > 1;) {
    if (needed.contains(i)) needed.insert(layers[i].inputs.begin(), layers[i].inputs.end());
  }
  needed.erase(0);
  return {needed.begin(), needed.end()};
}

std::vector<Parameter> NetworkSpec::parameters() const {
  std::vector<Parameter> all;
  std::set<std::string_view> seen;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (layer.kind == LayerKind::table) {
      const std::size_t states =
          std::reduce(layer.categories.begin(), layer.categories.end(), std::size_t{1}, std::multiplies());
      return {{layer.name + ".weight", i, false, states, layer.width, 0}};
    }
    const std::size_t rows = weight_rows(*this, layer);
    const std::size_t columns = layer.kind == LayerKind::gru ? 3 * layer.width : layer.width;
    if ((rows == 0 && layer.kind != LayerKind::constant) || !seen.insert(layer.name).second) continue;
    if (rows > 0) all.push_back({layer.name + ".weight", i, false, rows, columns, offset});
    offset += rows * columns;
    const auto add_row = [&](const char* suffix, Parameter::Statistic statistic) {
      all.push_back({layer.name + suffix, i, true, 1, columns, offset, statistic});
      offset += columns;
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

double NetworkSpec::forward_flop(double items_in_row) const { return flop(*this, items_in_row, false); }

double NetworkSpec::forward_flop_of(std::size_t layer) const {
  return product_flop(*this, layers[layer], extents()[layers[layer].inputs[0]], 1);
}

double NetworkSpec::listed_share() const {
  const auto entities = std::ranges::find(layers, LayerKind::entities, &Layer::kind);
  const double items = entities == layers.end() ? 1 : static_cast<double>(entities->height);
  return flop(*this, items, false, ".layer") / flop(*this, items, false);
}

double NetworkSpec::training_flop(double items_in_row) const { return flop(*this, items_in_row, true); }

bool NetworkSpec::same_graph(const NetworkSpec& other) const {
  const auto shape = [](const Layer& layer) {
    return std::tie(layer.kind, layer.name, layer.inputs, layer.width, layer.activation, layer.categories, layer.first,
                    layer.rows, layer.height, layer.length, layer.planes_last, layer.window, layer.heads, layer.frames,
                    layer.reads_bytes, layer.first_byte, layer.operation, layer.constants, layer.frozen);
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

std::vector<Extent> NetworkSpec::extents() const {
  std::vector<Extent> all;
  all.reserve(layers.size());
  for (const Layer& layer : layers)
    all.push_back(extent_of(layer, all.size(), layer.inputs.empty() ? Extent{} : all[layer.inputs[0]]));
  return all;
}

bool NetworkSpec::is_observation(std::size_t layer) const {
  const auto presents = [this](std::size_t index) {
    const LayerKind kind = layers[index].kind;
    return index == 0 || kind == LayerKind::one_hot || kind == LayerKind::slice || kind == LayerKind::grid ||
           kind == LayerKind::entities;
  };
  const std::vector<std::size_t>& inputs = layers[layer].inputs;
  return layers[layer].kind == LayerKind::concat ? std::all_of(inputs.begin(), inputs.end(), presents)
                                                 : presents(layer);
}

std::vector<bool> NetworkSpec::gradient_paths() const {
  std::vector<bool> takes;
  takes.reserve(layers.size());
  for (const Layer& layer : layers) {
    const auto is = [&](Operation one) { return layer.kind == LayerKind::operation && layer.operation == one; };
    const bool learns = !layer.frozen && (weight_rows(*this, layer) > 0 || layer.kind == LayerKind::constant);
    const bool passes_on = is(Operation::gather)
                               ? takes[layer.inputs[0]]
                               : std::ranges::any_of(layer.inputs, [&](std::size_t input) { return takes[input]; });
    takes.push_back(learns || (passes_on && !is(Operation::stop_gradient) && !is(Operation::argmax)));
  }
  return takes;
}

NetworkSpec NetworkSpec::part_behind(const std::vector<std::string>& names, std::size_t width) const {
  NetworkSpec part{{layers[0]}, {}};
  part.layers[0].width = width;
  std::vector<std::size_t> places(layers.size());
  for (const std::size_t index : layers_behind(output_layers(names))) {
    Layer layer = layers[index];
    for (std::size_t& input : layer.inputs) input = places[input];
    places[index] = part.add(std::move(layer));
  }
  for (const std::string& name : names) part.outputs.push_back({name, places[output(name)]});
  return part;
}

std::vector<std::string> NetworkSpec::state_outputs() const {
  std::vector<std::string> names(recurrent_layers().size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("state.{}", i);
  return names;
}

std::vector<std::size_t> NetworkSpec::recurrent_layers() const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].kind == LayerKind::gru) found.push_back(i);
  }
  return found;
}

std::size_t NetworkSpec::state_size() const {
  std::size_t size = 0;
  for (const Layer& layer : layers) size += layer.kind == LayerKind::gru ? layer.width : 0;
  return size;
}

std::size_t NetworkSpec::observed_width() const { return layers[0].width - (state_size() > 0 ? state_size() + 1 : 0); }

double NetworkSpec::mean_entities(ConstMatrixView inputs) const {
  const auto layer = std::ranges::find(layers, LayerKind::entities, &Layer::kind);
  double count = 0;
  for (std::size_t row = 0; layer != layers.end() && row < inputs.rows; ++row) {
    for (std::size_t i = 0; i < layer->height; ++i)
      count += is_present({inputs[row] + layer->first + i * layer->width, layer->width}) ? 1 : 0;
  }
  return count / static_cast<double>(inputs.rows);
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

}  // namespace rollick
