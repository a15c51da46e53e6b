#pragma once

#include <vector>

#include "core/items.h"
#include "nn/native/weights.h"

namespace rollick::native {

/// Rows that go through the network together: few enough that their activations stay in cache for the backward pass.
inline constexpr std::size_t tile_rows = 64;
static_assert(tile_rows == batch_norm_rows);

/// One thread's activations and gradients for a tile.
class Tile {
 public:
  /// Runs only the layers that `outputs` depend on.
  Tile(const Weights& weights, const std::vector<std::size_t>& outputs);

  /// `input` has at most `tile_rows` rows. It and its items stay in place until `backward`. Throws Error if the network
  /// takes items and there are none.
  void forward(ConstMatrixView input, const Items& items = {});

  bool is_by_item(std::size_t layer) const { return nodes_[layer].by_item; }
  ConstMatrixView value(std::size_t layer) const {
    return layer == 0 ? input_ : nodes_[layer].value.view().top(rows_of(layer));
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
    std::size_t first_reader = 0;  ///< The last to add to the gradient, so it can fuse in the activation's slope.
    bool by_item = false;
    bool has_gradient = false;
    bool slope_applied = false;
  };

  std::size_t rows_of(std::size_t layer) const { return nodes_[layer].by_item ? items_.count() : input_.rows; }
  void make_room(std::size_t layer, std::size_t rows);

  /// Whether many of the layer's values are zero, and its gradient with them.
  bool is_sparse(std::size_t layer) const;

  /// The layer's gradient, which holds zeros if nothing has been added to it in this pass.
  MatrixView gradient_to_add_to(std::size_t layer);
  MatrixView gradient(std::size_t layer);
  void dense_backward(std::size_t index, float* packed);

  const Weights& weights_;
  std::vector<std::size_t> order_;
  std::vector<Node> nodes_;
  ConstMatrixView input_;
  Items items_;
};

}  // namespace rollick::native
