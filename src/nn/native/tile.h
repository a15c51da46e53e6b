#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/items.h"
#include "kernels/attention.h"
#include "nn/native/recurrence.h"
#include "nn/native/weights.h"

namespace rollick::native {

/// Rows that go through the network together: few enough that their activations stay in cache for the backward pass.
inline constexpr std::size_t tile_rows = 64;
static_assert(tile_rows == batch_norm_rows);

/// The rows of a tile for this network: fewer if it has large grids, and more while it learns from sequences. Results
/// depend on this rule.
std::size_t tile_rows_for(const NetworkSpec& spec, bool learning);

/// An upper estimate of the floats that a tile's values take.
double tile_floats(const NetworkSpec& spec, bool learning);

/// The place among `count` that a number names. One out of range takes the nearest.
inline std::size_t nearest_place(float number, std::size_t count) {
  return number >= 1 ? static_cast<std::size_t>(std::min(number, static_cast<float>(count - 1))) : 0;
}

/// One thread's activations and gradients for a tile.
class Tile {
 public:
  /// A tile for `one_row` has kernels of its own, which round differently.
  enum class Use { learning, batches, one_row };

  /// Runs only the layers that `outputs` depend on.
  Tile(const Weights& weights, const std::vector<std::size_t>& outputs, Use use);

  /// `visit` sees each layer's value before any other layer does, and may change it.
  void intercept(std::function<void(std::size_t layer, MatrixView value)> visit) { intercept_ = std::move(visit); }

  /// From now on, runs only these of its layers, which are NetworkSpec::layers_behind some outputs.
  void restrict_to(const std::vector<std::size_t>& layers) { order_ = layers; }

  std::size_t capacity() const { return capacity_; }

  /// `input` has at most `capacity` rows. It and its items stay in place until `backward`. Throws Error if the network
  /// takes items and there are none.
  void forward(ConstMatrixView input, const Items& items = {});

  bool is_by_item(std::size_t layer) const { return nodes_[layer].extent.kind == Extent::Kind::items; }

  /// After `forward`, only an output is sure to have its value still.
  ConstMatrixView value(std::size_t layer) const {
    return layer == 0 ? input_ : nodes_[nodes_[layer].value_holder].value.view().top(rows_of(layer));
  }

  /// Gives the gradient of a loss with respect to an output, as [width, rows].
  void add_output_gradient(std::size_t layer, ConstMatrixView planar);

  /// Adds the gradient of those losses with respect to the parameters to `packed`.
  void backward(float* packed);

 private:
  struct Node {
    Matrix value;
    Matrix gradient;
    Matrix statistics;
    std::size_t value_holder = 0;  ///< The node whose matrix this one uses: itself, or one that is done with it.
    std::size_t gradient_holder = 0;
    std::size_t first_reader = 0;  ///< Adds to the gradient last, so it can fuse in the activation's derivative.
    Extent extent{};
    Buffer<std::uint32_t> starts;  ///< Of each row's cells; or of its entities, in the layer that presents them.
    kernels::ConvolutionIndex cell_index;
    std::optional<Recurrence> recurrence;
    bool is_streamed = false;  ///< Then `value` has room for only a few grids.
    bool is_observation = false;
    bool takes_gradient = false;
    bool has_gradient = false;
    bool derivative_applied = false;
  };

  /// Which of the layer's rows belong to each row of the input.
  Items segments(std::size_t layer) const;
  std::size_t rows_of(std::size_t layer) const {
    return nodes_[layer].extent.kind == Extent::Kind::row ? input_.rows : segments(layer).count();
  }
  void share_matrices(const std::vector<std::size_t>& outputs, Use use);
  void make_room(std::size_t layer, std::size_t rows);

  /// The layer's gradient, which holds zeros if nothing has been added to it in this pass.
  MatrixView gradient_to_add_to(std::size_t layer);
  MatrixView gradient(std::size_t layer);
  void layer_norm_backward(std::size_t index, float* packed);

  // In tile_products.cpp.
  void dense_forward(std::size_t index, MatrixView out);
  void convolution_forward(std::size_t index, MatrixView out);
  void product_backward(std::size_t index, float* packed);
  void add_weight_gradient(std::size_t index, MatrixView weights);
  void make_stream(std::size_t layer);

  /// Calls `visit(input, rows)` with all of a convolution's input, in one or more parts. `rows` are those of its
  /// output.
  template <typename Visit>
  void for_each_input_part(std::size_t index, const Visit& visit);

  /// Whether many of the layer's values are zero, and its gradient with them.
  bool is_sparse(std::size_t layer) const;

  // In tile_operations.cpp.
  void operation_forward(std::size_t index, MatrixView out);
  void operation_backward(std::size_t index);

  // In tile_sets.cpp: the layers that deal with several rows for each of the input's.
  void widen_grids(std::size_t index, std::size_t first_row, MatrixView out) const;
  void find_entities(std::size_t index);
  void set_forward(std::size_t index, MatrixView out);
  void set_backward(std::size_t index);
  kernels::Attention attention(std::size_t index);
  void weigh_for_pooling(std::size_t index);
  void pooling_backward(std::size_t index);

  /// Calls `visit(part, whole)` for each input of a concat or flatten layer that `of_input` gives rows for: `part` is
  /// some of those rows, and `whole` is their place in `joined`.
  template <typename OfInput, typename Visit>
  void for_each_part(std::size_t index, MatrixView joined, const OfInput& of_input, const Visit& visit);

  const Weights& weights_;
  std::size_t capacity_;
  std::vector<std::size_t> order_;
  std::vector<Node> nodes_;
  ConstMatrixView input_;
  Items items_;
  kernels::LowMatrix low_gradient_;
  Buffer<std::uint32_t> low_scratch_;
  Buffer<float> discarded_;  ///< Takes the gradient of a frozen LayerNorm's parameters.
  std::function<void(std::size_t, MatrixView)> intercept_;
};

}  // namespace rollick::native
