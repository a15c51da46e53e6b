#include "nn/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "nn/trunk.h"

namespace rollick {
namespace {

constexpr float relu_gain = std::numbers::sqrt2_v<float>;

/// Adds the layers of one block, each named after it.
struct Block {
  std::size_t dense(const char* part, std::size_t input, std::size_t width, Activation activation, float gain) const {
    return spec.add({LayerKind::dense, name + part, {input}, width, activation, gain});
  }

  /// An odd window size keeps the grid's size, at a stride of 1.
  std::size_t convolution(const std::string& part, std::size_t input, std::size_t width, kernels::Window window,
                          Activation activation = Activation::relu, float gain = relu_gain) const {
    window.padding = window.dilation * (window.size - 1) / 2;
    return slide(part, input, width, window, activation, gain);
  }

  /// With the window's own padding.
  std::size_t slide(const std::string& part, std::size_t input, std::size_t width, const kernels::Window& window,
                    Activation activation = Activation::relu, float gain = relu_gain) const {
    if (window.size == 1 && window.stride == 1 && window.padding == 0)
      return dense(part.c_str(), input, width, activation, gain);
    return spec.add({.kind = LayerKind::convolution,
                     .name = name + part,
                     .inputs = {input},
                     .width = width,
                     .activation = activation,
                     .initial = gain,
                     .window = window});
  }

  std::size_t sum(const char* part, std::size_t a, std::size_t b, Activation activation) const {
    return spec.add({LayerKind::add, name + part, {a, b}, spec.layers[a].width, activation});
  }

  std::size_t alike(LayerKind kind, const char* part, std::size_t input) const {
    return spec.add({kind, name + part, {input}, spec.layers[input].width});
  }

  std::size_t residual(std::size_t input, const kernels::Window& window) const {
    const std::size_t width = spec.layers[input].width;
    const std::size_t inner = convolution(".0", input, width, window);
    return sum(".sum", input, convolution(".1", inner, width, window, Activation::none, branch_gain), Activation::relu);
  }

  std::size_t relu(const std::string& part, std::size_t input) const {
    return spec.add({LayerKind::identity, name + part, {input}, spec.layers[input].width, Activation::relu});
  }

  std::size_t max_pool(const char* part, std::size_t input, const kernels::Window& window) const {
    return spec.add({.kind = LayerKind::max_pool,
                     .name = name + part,
                     .inputs = {input},
                     .width = spec.layers[input].width,
                     .window = window});
  }

  /// A stage of IMPALA's network (Espeholt et al., 2018), whose residual blocks start with their ReLU.
  std::size_t impala(std::size_t input, std::size_t width) const {
    std::size_t last = max_pool(".pool", convolution(".conv", input, width, {3}, Activation::none, 1), {3, 2, 1, 1});
    for (const std::string block : {".block0", ".block1"}) {
      const std::size_t inner = convolution(block + ".0", relu(block + ".relu", last), width, {3});
      last = sum(block.c_str(), last, convolution(block + ".1", inner, width, {3}, Activation::none, branch_gain),
                 Activation::none);
    }
    return last;
  }

  /// The Nature network's strides, as far as the grid needs them, and more until few cells are left.
  std::size_t downsample(std::size_t input, std::size_t width) const {
    constexpr std::size_t most_cells = 100;
    const auto grid = [this](std::size_t layer) { return spec.extents()[layer]; };
    const bool is_large = std::min(grid(input).height, grid(input).length) >= least_nature_side;
    std::size_t last = is_large ? slide(".0", input, width, {8, 4}) : convolution(".0", input, width, {3, 2});
    std::size_t count = 1;
    do last = convolution(fmt::format(".{}", count++), last, 2 * width, {3, 2});
    while (grid(last).count() > most_cells);
    return convolution(fmt::format(".{}", count), last, 2 * width, {3});
  }

  std::size_t multiscale(std::size_t input) const {
    const std::size_t width = spec.layers[input].width;
    std::vector<std::size_t> scales;
    for (const std::size_t dilation : {1U, 2U, 4U, 8U})
      scales.push_back(convolution(fmt::format(".dilation{}", dilation), input, (width + 1) / 2, {3, 1, dilation}));
    return sum(".sum", input,
               dense(".fuse", add_concat(spec, name + ".scales", scales), width, Activation::none, branch_gain),
               Activation::relu);
  }

  /// With LayerNorm before each branch, which trains without a warm-up.
  std::size_t transformer(std::size_t input, std::size_t heads) const {
    const std::size_t width = spec.layers[input].width;
    const std::size_t qkv =
        dense(".qkv", alike(LayerKind::layer_norm, ".norm0", input), 3 * width, Activation::none, 1);
    const std::size_t attended = spec.add(
        {.kind = LayerKind::attention, .name = name + ".attention", .inputs = {qkv}, .width = width, .heads = heads});
    const std::size_t mixed =
        sum(".sum0", input, dense(".out", attended, width, Activation::none, branch_gain), Activation::none);
    const std::size_t inner =
        dense(".up", alike(LayerKind::layer_norm, ".norm1", mixed), 2 * width, Activation::relu, relu_gain);
    return sum(".sum1", mixed, dense(".down", inner, width, Activation::none, branch_gain), Activation::none);
  }

  std::size_t gru(std::size_t input, std::size_t width) const {
    const std::size_t projected = dense(".input", input, 3 * width, Activation::none, 1);
    const std::size_t first = std::exchange(spec.layers[0].width, spec.layers[0].width + width);
    return spec.add(
        {.kind = LayerKind::gru, .name = name, .inputs = {projected}, .width = width, .initial = 1, .first = first});
  }

  NetworkSpec& spec;
  const std::string& name;
};

void check_block(const ListedLayer& listed, const Extent& read, std::size_t width) {
  using Kind = ListedLayer::Kind;
  if ((listed.slides() || listed.kind == Kind::flatten) && read.kind != Extent::Kind::grid)
    listed.refuse(read.kind == Extent::Kind::row
                      ? "it needs a grid, and comes after that has been gathered into one row"
                      : "it needs a grid, not entities; max, mean and attention_pool gather those");
  if ((listed.gathers() || listed.kind == Kind::transformer) && read.kind == Extent::Kind::row)
    listed.refuse("it needs a grid or entities, and comes after they have been gathered into one row");
  if (listed.kind == Kind::transformer && width % listed.heads != 0)
    listed.refuse(fmt::format("its {} heads do not divide its input's width of {}", listed.heads, width));
  if (listed.kind == Kind::max_pool && listed.padding != ListedLayer::usual_padding && 2 * listed.padding > listed.size)
    listed.refuse("its padding may be at most half its size");
  if (listed.kind == Kind::residual && listed.size % 2 == 0) listed.refuse("its size must be odd");
}

}  // namespace

std::size_t add_concat(NetworkSpec& spec, const std::string& name, const std::vector<std::size_t>& inputs) {
  std::size_t width = 0;
  for (const std::size_t input : inputs) width += spec.layers[input].width;
  return inputs.size() == 1 ? inputs[0] : spec.add({LayerKind::concat, name, inputs, width});
}

std::size_t add_block(NetworkSpec& spec, const ListedLayer& listed, const std::string& name, std::size_t input,
                      Activation activation) {
  using Kind = ListedLayer::Kind;
  const Extent read = spec.extents()[input];
  const std::size_t width = spec.layers[input].width;
  check_block(listed, read, width);
  const Block block{spec, name};
  const bool is_padded = listed.padding != ListedLayer::usual_padding;
  const auto fitting = [&](std::size_t layer) {
    if (spec.extents()[layer].count() == 0)
      listed.refuse(fmt::format("its window is larger than its grid of {} by {}", read.height, read.length));
    return layer;
  };
  switch (listed.kind) {
    case Kind::dense:
      return block.dense("", input, listed.width, read.kind == Extent::Kind::row ? activation : Activation::relu,
                         relu_gain);
    case Kind::conv:
      if (is_padded)
        return fitting(
            block.slide("", input, listed.width, {listed.size, listed.stride, listed.dilation, listed.padding}));
      return fitting(block.convolution("", input, listed.width, {listed.size, listed.stride, listed.dilation}));
    case Kind::residual:
      return block.residual(input, {listed.size, 1, listed.dilation});
    case Kind::multiscale:
      return block.multiscale(input);
    case Kind::max_pool:
      return fitting(block.max_pool("", input, {listed.size, listed.stride, 1, is_padded ? listed.padding : 0}));
    case Kind::relu:
      return block.relu("", input);
    case Kind::impala:
      return block.impala(input, listed.width);
    case Kind::downsample:
      return block.downsample(input, listed.width);
    case Kind::transformer:
      return block.transformer(input, listed.heads);
    case Kind::layer_norm:
      return block.alike(LayerKind::layer_norm, "", input);
    case Kind::flatten:
      return spec.add({LayerKind::flatten, name, {input}, read.count() * width});
    case Kind::max:
      return block.alike(LayerKind::pool, "", input);
    case Kind::mean:
      return block.alike(LayerKind::mean, "", input);
    case Kind::attention_pool:
      return spec.add(
          {LayerKind::attention_pool, name, {input, block.dense(".scores", input, 1, Activation::none, 1)}, width});
    case Kind::gru:
      break;
  }
  return block.gru(input, listed.width);
}

}  // namespace rollick
