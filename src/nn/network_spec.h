#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.h"
#include "kernels/activation.h"
#include "kernels/convolution_index.h"
#include "nn/operation.h"

namespace rollick {

enum class LayerKind {
  input,       ///< The observation. Only dense layers, GRUs and those that present it may read it.
  dense,       ///< input times NAME.weight [inputs, width], plus NAME.bias.
  layer_norm,  ///< With NAME.weight [1, width] as its gain, and NAME.bias.
  add,         ///< The sum of two layers.
  constant,    ///< NAME.bias, for every row.
  one_hot,     ///< The observation, with each discrete number spread over a column for each of its values.
  table,       ///< The row of NAME.weight [states, width] for a discrete observation. It is the whole of its network.
  slice,       ///< The input's columns from `first` on.
  embedding,   ///< The row of NAME.weight [rows, width] whose number is its input, a slice of width 1.
  /// Of a dense layer that nothing else reads. While it learns, it standardises each column over a group of
  /// `batch_norm_rows`, and keeps running NAME.mean and NAME.variance. Inference folds those into the dense layer.
  batch_norm,
  /// One-hot: its second input, a slice of width 1, at the place of its first input's largest, and zeros elsewhere. The
  /// gradient passes straight through to the first input.
  code,
  /// For each item of a ragged observation, the sum of its tokens' rows of NAME.weight [rows, width]. A dense,
  /// layer_norm or add layer that reads a layer with a row for each item has one too.
  bag,
  pool,   ///< For each row, the largest of each column over its items, entities or cells; 0 if it has none.
  score,  ///< For each item, its first input times its row's second: one number.
  grid,   ///< The input's columns from `first` on, as `width` planes: a row for each cell.
  /// The same as entities of `width` numbers each. One whose numbers are all zero is padding, and counts for nothing.
  entities,
  convolution,     ///< Through its `window`, with NAME.weight [taps * inputs, width] and NAME.bias.
  max_pool,        ///< The largest of each column under its `window`.
  attention,       ///< Among a row's entities or cells. Its input holds queries, keys and values, each for all `heads`.
  mean,            ///< As `pool`, with the mean.
  attention_pool,  ///< The mean of its first input under the softmax of its second, which has a width of 1.
  flatten,         ///< A grid's cells, one after another.
  concat,          ///< Its inputs side by side. After the first, a plain row is repeated for each entity or cell.
  /// Its input is 3 * width wide, as are NAME.weight and NAME.bias, which the state goes through. Its value is the new
  /// state. The old one is in the network's input from `first` on, unless that input's last column is 1: then it is the
  /// value for the row before.
  gru,
  identity,  ///< Its input, for the sake of its activation. No other layer has one that is not fused.
  operation,
};

/// What a layer has rows for, in each row of the network's input.
struct Extent {
  enum class Kind { row, items, entities, grid };

  Kind kind = Kind::row;
  std::size_t height = 1;  ///< Of a grid; or the most entities.
  std::size_t length = 1;
  std::size_t source = 0;  ///< The layer that presents the entities.

  std::size_t count() const { return height * length; }
  bool operator==(const Extent&) const = default;
};

inline constexpr float byte_scale = 1.0F / 255;

struct Layer {
  LayerKind kind = LayerKind::input;
  std::string name{};                 ///< Layers with the same name share their parameters.
  std::vector<std::size_t> inputs{};  ///< Earlier layers, by index.
  std::size_t width = 0;
  Activation activation = Activation::none;
  /// The gain of a dense layer's first, orthogonal weights; an embedding's deviation; a constant's first value. Policy
  /// files do not keep it.
  float initial = 0;
  std::vector<std::size_t> categories{};  ///< For one_hot and table: the observation's `category_counts`.
  std::size_t first = 0;                  ///< For a slice, a grid, entities, a GRU or some columns.
  std::size_t rows = 0;                   ///< For an embedding or a bag.
  std::size_t height = 0;                 ///< Of a grid; or the most entities.
  std::size_t length = 0;                 ///< Of a grid.
  bool planes_last = false;  ///< A grid's numbers come cell by cell, as an image's do, and not plane by plane.
  kernels::Window window{};
  std::size_t heads = 0;
  Operation operation = Operation::affine;
  Constants constants{};  ///< Of an operation. The first is also the alpha of an activation.
  bool frozen = false;  ///< This use of its parameters gives them no gradient. One may still pass through to its input.
  std::size_t frames = 1;  ///< With `planes_last`: so many images, one after another, share a grid's planes.
  /// The grid is the bytes of the input's columns from `first` on, after `first_byte` of them, times `byte_scale`.
  bool reads_bytes = false;
  std::size_t first_byte = 0;

  /// Of a grid: how many runs of cells its numbers come in.
  std::size_t stored_frames() const { return planes_last ? frames : width; }
};

struct Output {
  std::string name;
  std::size_t layer;
};

/// One array of parameters, and its place in the flat order that all backends and files use.
struct Parameter {
  std::string name;
  std::size_t layer;  ///< The first layer that uses it.
  bool is_bias;
  std::size_t rows;
  std::size_t columns;
  std::size_t offset;
  /// A running statistic has no gradient, and is shaped like a bias.
  enum class Statistic { none, mean, variance } statistic = Statistic::none;

  Range range() const { return {offset, rows * columns}; }
};

/// In the order of the enum.
inline constexpr std::array activation_words{"none", "tanh", "relu",      "leaky_relu", "elu", "sigmoid",
                                             "silu", "gelu", "gelu_tanh", "softplus",   "mish"};

/// A network as a graph. Layer 0 is its one input.
struct NetworkSpec {
  std::vector<Layer> layers;
  std::vector<Output> outputs;

  /// Returns the index of the layer that has its value, as `activate` does.
  std::size_t add(Layer layer);

  /// Gives the newest layer an activation. One that is not fused takes a further layer. Returns the last index.
  std::size_t activate(Activation activation);

  /// The layer behind an output. Throws InputError if there is none of that name.
  std::size_t output(std::string_view name) const;
  std::vector<std::size_t> output_layers(const std::vector<std::string>& names) const;

  /// The `wanted` layers and all that they depend on, in order, without the input.
  std::vector<std::size_t> layers_behind(const std::vector<std::size_t>& wanted) const;

  bool is_table() const { return !layers.empty() && layers.back().kind == LayerKind::table; }

  /// Whether the layer only presents the observation, so that it needs no gradient.
  bool is_observation(std::size_t layer) const;

  /// For each layer: whether its value depends on parameters that learn, along a path that passes gradients.
  std::vector<bool> gradient_paths() const;

  /// The layers that carry state, in the order in which the input holds it, after the observation.
  std::vector<std::size_t> recurrent_layers() const;
  std::vector<std::string> state_outputs() const;  ///< The names of the outputs that hold those layers' next states.
  std::size_t state_size() const;

  /// The columns of the input that are the observation.
  std::size_t observed_width() const;

  /// How many entities these rows of the input have, on average.
  double mean_entities(ConstMatrixView inputs) const;

  bool has_batch_norm() const;

  /// How many tokens there are for items to be made of; 0 if it takes no items.
  std::size_t item_tokens() const;

  std::vector<Extent> extents() const;  ///< One for each layer.

  std::vector<Parameter> parameters() const;
  std::size_t parameter_count() const;

  /// The part of the network that some outputs depend on, for an input that is only its first `width` columns.
  NetworkSpec part_behind(const std::vector<std::string>& names, std::size_t width) const;

  /// The FLOP of the matrix products for one row with so many items or entities: in a forward pass, and in a forward
  /// and a backward pass.
  double forward_flop(double items_in_row = 0) const;
  double training_flop(double items_in_row = 0) const;

  double forward_flop_of(std::size_t layer) const;

  /// The share of those FLOP that is in the layers of network.architecture or network.layers.
  double listed_share() const;

  /// Whether `other` computes the same function of the same parameters.
  bool same_graph(const NetworkSpec& other) const;

  /// Throws InputError if the graph is not well formed.
  void check() const;
};

/// A network with its parameters, in flat order.
struct Network {
  NetworkSpec spec{};
  std::vector<float> parameters{};

  /// Takes the values of those parameters that another network has too, by name.
  void share_from(const NetworkSpec& other, std::span<const float> values);
};

/// Whether an entity's numbers are not all zero.
inline bool is_present(std::span<const float> entity) {
  return std::any_of(entity.begin(), entity.end(), [](float value) { return value != 0; });
}

/// The width of a one_hot layer.
std::size_t encoded_width(const std::vector<std::size_t>& categories);

inline constexpr std::size_t batch_norm_rows = 64;
inline constexpr std::size_t max_layer_width = std::size_t{1} << 24;

/// First values for the parameters, in flat order.
std::vector<float> initial_parameters(const NetworkSpec& spec, std::uint64_t seed);

}  // namespace rollick
