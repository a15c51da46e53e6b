#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.h"
#include "kernels/activation.h"

namespace rollick {

enum class LayerKind {
  input,       ///< The observation. Only dense, one_hot, table and slice layers may read it.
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
  /// Its second input, a slice of width 1, in the place of its first input's largest, and zeros. The gradient passes
  /// straight through to the first.
  code,
  /// For each item of a ragged observation, the sum of its tokens' rows of NAME.weight [rows, width]. A dense,
  /// layer_norm or add layer that reads a layer with a row for each item has one too.
  bag,
  pool,   ///< For each row, the largest of each column over its items.
  score,  ///< For each item, its first input times its row's second: one number.
};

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
  std::size_t first = 0;                  ///< For a slice.
  std::size_t rows = 0;                   ///< For an embedding or a bag.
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

/// A network as a graph. Layer 0 is its one input.
struct NetworkSpec {
  std::vector<Layer> layers;
  std::vector<Output> outputs;

  /// Returns the new layer's index.
  std::size_t add(Layer layer);

  /// The layer behind an output. Throws InputError if there is none of that name.
  std::size_t output(std::string_view name) const;

  bool is_table() const { return layers.back().kind == LayerKind::table; }

  /// Whether the layer only presents the observation, so that it needs no gradient.
  bool is_observation(std::size_t layer) const {
    return layer == 0 || layers[layer].kind == LayerKind::one_hot || layers[layer].kind == LayerKind::slice;
  }

  bool has_batch_norm() const;

  /// How many tokens there are for items to be made of; 0 if it takes no items.
  std::size_t item_tokens() const;

  /// For each layer, whether it has a row for each item.
  std::vector<bool> item_layers() const;

  std::vector<Parameter> parameters() const;
  std::size_t parameter_count() const;

  /// The FLOP of the matrix products for one row: in a forward pass, and in a forward and a backward pass.
  double forward_flop(double items_in_row = 0) const;
  double training_flop(double items_in_row = 0) const;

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

/// The width of a one_hot layer.
std::size_t encoded_width(const std::vector<std::size_t>& categories);

inline constexpr std::size_t batch_norm_rows = 64;
inline constexpr std::size_t max_layer_width = std::size_t{1} << 24;

/// First values for the parameters, in flat order.
std::vector<float> initial_parameters(const NetworkSpec& spec, std::uint64_t seed);

}  // namespace rollick
