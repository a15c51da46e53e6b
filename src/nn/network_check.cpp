// What makes a NetworkSpec well formed. Every backend trusts this, so a policy file can make none of them crash.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/text.h"
#include "nn/network_spec.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::size_t max_side = 4096;
constexpr std::size_t max_taps_in_grid = std::size_t{1} << 24;

bool has_its_inputs(const Layer& layer) {
  switch (layer.kind) {
    case LayerKind::input:
    case LayerKind::constant:
    case LayerKind::bag:
      return layer.inputs.empty();
    case LayerKind::add:
    case LayerKind::code:
    case LayerKind::score:
    case LayerKind::attention_pool:
      return layer.inputs.size() == 2;
    case LayerKind::concat:
      return layer.inputs.size() >= 2;
    case LayerKind::operation:
      return layer.inputs.size() == (takes_two(layer.operation) ? 2 : 1);
    default:
      return layer.inputs.size() == 1;
  }
}

bool takes_activation(LayerKind kind) {
  return kind == LayerKind::dense || kind == LayerKind::layer_norm || kind == LayerKind::batch_norm ||
         kind == LayerKind::add || kind == LayerKind::bag || kind == LayerKind::convolution ||
         kind == LayerKind::identity;
}

bool has_possible_sizes(const Layer& layer) {
  const kernels::Window& window = layer.window;
  const bool slides = layer.kind == LayerKind::convolution || layer.kind == LayerKind::max_pool;
  return std::min({window.size, window.stride, window.dilation}) >= 1 &&
         std::max({window.size, window.stride, window.dilation, window.padding, layer.height, layer.length}) <=
             max_side &&
         (slides || window == kernels::Window()) &&
         (layer.kind != LayerKind::max_pool || window.padding == 0 ||
          (2 * window.padding <= window.size && window.dilation == 1)) &&
         layer.first <= max_layer_width && layer.first_byte <= sizeof(float) * max_layer_width && layer.frames >= 1 &&
         layer.width % layer.frames == 0 &&
         (layer.kind == LayerKind::grid || (layer.frames == 1 && !layer.reads_bytes));
}

double state_count(const Layer& table) {
  double states = 1;
  for (const std::size_t count : table.categories) states *= static_cast<double>(count);
  return states;
}

bool fits_its_inputs(const NetworkSpec& spec, const Layer& layer, const std::vector<Extent>& extents,
                     const Extent& own) {
  const auto input = [&](std::size_t which) -> const Layer& { return spec.layers[layer.inputs[which]]; };
  const auto is_alike = [&](std::size_t which) { return layer.inputs[which] > 0 && input(which).width == layer.width; };
  const auto is_number = [&](std::size_t which) {
    return input(which).kind == LayerKind::slice && input(which).width == 1;
  };
  const auto slides = [&] {
    return own.count() > 0 && own.count() <= max_taps_in_grid / layer.window.size / layer.window.size;
  };
  switch (layer.kind) {
    case LayerKind::layer_norm:
    case LayerKind::pool:
    case LayerKind::mean:
    case LayerKind::identity:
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
    case LayerKind::grid:
    case LayerKind::entities: {
      const std::size_t numbers = own.count() * layer.width;
      const std::size_t columns = layer.reads_bytes ? (layer.first_byte + numbers + 3) / sizeof(float) : numbers;
      return layer.inputs[0] == 0 && numbers > 0 && layer.first + columns <= input(0).width;
    }
    case LayerKind::one_hot:
      return (layer.inputs[0] == 0 || input(0).kind == LayerKind::slice) && layer.categories.size() == input(0).width &&
             layer.width == encoded_width(layer.categories);
    case LayerKind::table:
      return layer.inputs[0] == 0 && layer.categories.size() == input(0).width;
    case LayerKind::convolution:
      return slides();
    case LayerKind::max_pool:
      return is_alike(0) && slides();
    case LayerKind::attention:
      return input(0).width == 3 * layer.width && layer.heads > 0 && layer.width % layer.heads == 0 &&
             own.count() <= max_side;
    case LayerKind::attention_pool:
      return is_alike(0) && input(1).width == 1;
    case LayerKind::flatten:
      return layer.width == extents[layer.inputs[0]].count() * input(0).width;
    case LayerKind::concat: {
      std::size_t width = 0;
      for (const std::size_t index : layer.inputs) width += spec.layers[index].width;
      return width == layer.width && std::count(layer.inputs.begin(), layer.inputs.end(), 0) == 0;
    }
    case LayerKind::gru:
      return layer.inputs[0] > 0 && input(0).width == 3 * layer.width;
    case LayerKind::operation:
      if (std::ranges::count(layer.inputs, 0) > 0) return false;
      if (layer.operation == Operation::clamp && layer.constants[0] > layer.constants[1]) return false;
      if (layer.operation == Operation::columns) return layer.first + layer.width <= input(0).width;
      if (!is_elementwise(layer.operation)) return layer.width == 1;
      return std::ranges::all_of(layer.inputs, [&](std::size_t index) {
        return spec.layers[index].width == layer.width || spec.layers[index].width == 1;
      });
    case LayerKind::input:
    case LayerKind::dense:
    case LayerKind::constant:
    case LayerKind::bag:
      break;
  }
  return true;
}

bool reads_right_rows(const Layer& layer, const std::vector<Extent>& extents) {
  using Kind = Extent::Kind;
  const auto is_plain = [&](std::size_t index) { return extents[index].kind == Kind::row; };
  if (layer.inputs.empty()) return true;
  const Extent& first = extents[layer.inputs.front()];
  const Extent& last = extents[layer.inputs.back()];
  switch (layer.kind) {
    case LayerKind::dense:
    case LayerKind::layer_norm:
    case LayerKind::add:
    case LayerKind::identity:
      return first == last;
    case LayerKind::pool:
    case LayerKind::mean:
    case LayerKind::attention_pool:
      return first == last && first.kind != Kind::row;
    case LayerKind::attention:
      return first.kind == Kind::entities || first.kind == Kind::grid;
    case LayerKind::convolution:
    case LayerKind::max_pool:
    case LayerKind::flatten:
      return first.kind == Kind::grid;
    case LayerKind::score:
      return first.kind == Kind::items && last.kind == Kind::row;
    case LayerKind::concat:
      return std::all_of(layer.inputs.begin(), layer.inputs.end(),
                         [&](std::size_t index) { return is_plain(index) || extents[index] == first; });
    case LayerKind::operation:
      return first == last &&
             (first.kind == Kind::row || (first.kind == Kind::grid && is_elementwise(layer.operation)));
    default:
      return std::all_of(layer.inputs.begin(), layer.inputs.end(), is_plain);
  }
}

void require_of(const NetworkSpec& spec, std::size_t layer, bool holds, std::string_view problem) {
  if (!holds)
    throw InputError(
        fmt::format("layer {} of the network, {}, {}", layer, in_quotes(spec.layers[layer].name), problem));
}

/// What must hold before extents mean anything.
void check_alone(const NetworkSpec& spec, std::size_t i) {
  const Layer& layer = spec.layers[i];
  const auto require = [&](bool holds, std::string_view problem) { require_of(spec, i, holds, problem); };
  require((layer.kind == LayerKind::input) == (i == 0), "is out of place: the first layer, and no other, is the input");
  require(layer.width >= 1 && layer.width <= max_layer_width, "has a width that is out of range");
  require((layer.kind == LayerKind::embedding || layer.kind == LayerKind::bag) == (layer.rows > 0) &&
              layer.rows <= max_layer_width,
          "has a count of rows that is out of range");
  require(has_possible_sizes(layer), "has a size that is out of range");
  require(has_its_inputs(layer), "has the wrong number of inputs");
  for (const std::size_t input : layer.inputs) require(input < i, "reads a layer that does not come before it");
  require(takes_activation(layer.kind) || layer.activation == Activation::none, "cannot have an activation");
  require(is_fused(layer.activation) || layer.kind == LayerKind::identity, "cannot have that activation");
  require(!layer.frozen || (layer.kind != LayerKind::gru && layer.kind != LayerKind::batch_norm), "cannot be frozen");
}

}  // namespace

void NetworkSpec::check() const {
  if (layers.empty()) throw InputError("the network has no layers");
  for (std::size_t i = 0; i < layers.size(); ++i) check_alone(*this, i);
  const std::vector<Extent> all = extents();
  std::map<std::string_view, std::tuple<LayerKind, std::size_t, std::size_t, std::size_t, std::size_t>> shapes;
  std::size_t next_state = observed_width();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const auto require = [&](bool holds, std::string_view problem) { require_of(*this, i, holds, problem); };
    const bool encodes = layer.kind == LayerKind::one_hot || layer.kind == LayerKind::table;
    require(fits_its_inputs(*this, layer, all, all[i]),
            encodes ? "does not fit the observation" : "does not fit its input");
    require(reads_right_rows(layer, all), "mixes up items and rows");
    require(all[i].count() <= max_layer_width / layer.width, "has more than 16,777,216 numbers for one observation");
    require(layer.kind != LayerKind::bag || layer.rows == item_tokens(), "has other tokens than an earlier one");
    require(layer.kind != LayerKind::table || (layers.size() == 2 && state_count(layer) >= 1), "is not a whole table");
    require(layer.kind != LayerKind::table || state_count(layer) <= 0x1p32, "has more than 4,294,967,296 states");
    require(layer.kind != LayerKind::gru || layer.first == next_state, "has its state in the wrong place");
    next_state += layer.kind == LayerKind::gru ? layer.width : 0;
    const std::tuple shape{layer.kind, layer.width, layer.inputs.empty() ? 0 : layers[layer.inputs[0]].width,
                           layer.rows, layer.window.size};
    require(layer.kind == LayerKind::slice || shapes.emplace(layer.name, shape).first->second == shape,
            "shares parameters with a layer of another shape");
  }
  for (const Output& output : outputs) {
    if (output.layer == 0 || output.layer >= layers.size()) {
      throw InputError(fmt::format("output {} of the network names no layer", in_quotes(output.name)));
    }
    if (all[output.layer].kind > Extent::Kind::items)
      throw InputError(fmt::format("output {} of the network is a grid or entities", in_quotes(output.name)));
  }
}

}  // namespace rollick
