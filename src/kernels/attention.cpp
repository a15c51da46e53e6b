#include "kernels/attention.h"

#include <cmath>

#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

// A head's weights are held as [keys, queries], so that its softmax runs down whole vectors.

/// a [m, k], with any steps between its elements.
struct Strided {
  const float* data;
  std::size_t row_step;
  std::size_t depth_step;
};

template <bool Add, std::size_t Rows>
HWY_INLINE void head_block(Strided a, ConstMatrixView b, MatrixView c, std::size_t row) {
  for (std::size_t j = 0; j < c.columns; j += lanes) {
    Vector sums[Rows][1];
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < Rows; ++i) sums[i][0] = zero();
    for (std::size_t k = 0; k < b.rows; ++k)
      add_outer_product(a.data + row * a.row_step + k * a.depth_step, a.row_step, b[k] + j, sums);
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < Rows; ++i) {
      Add ? add_first_lanes(sums[i][0], c.columns - j, c[row + i] + j)
          : store(first_lanes(sums[i][0], c.columns - j), c[row + i] + j);
    }
  }
}

/// c = a b, with zeros in its padding; or c += a b, in its own columns alone.
template <bool Add>
void head_product(Strided a, ConstMatrixView b, MatrixView c) {
  std::size_t row = 0;
  for (; row + 4 <= c.rows; row += 4) head_block<Add, 4>(a, b, c, row);
  for (; row + 2 <= c.rows; row += 2) head_block<Add, 2>(a, b, c, row);
  if (row < c.rows) head_block<Add, 1>(a, b, c, row);
}

Strided plain_view(ConstMatrixView a) { return {a.data, a.stride, 1}; }
Strided transposed_view(ConstMatrixView a) { return {a.data, 1, a.stride}; }

/// One head of one row.
struct Head {
  Head(const Attention& layer, Range own, std::size_t index)
      : items(own),
        width(layer.input.columns / 3),
        columns{index * (width / layer.heads), width / layer.heads},
        scale(1 / std::sqrt(static_cast<float>(columns.count))),
        transposed(layer.scratch.top(columns.count).left(own.count)),
        weights(layer.scratch.row_range({columns.count, own.count}).left(own.count)),
        score_gradients(layer.scratch.row_range({columns.count + own.count, own.count}).left(own.count)) {}

  /// The head's columns of queries (0), keys (1) or values (2), or of a matrix as wide as one of those.
  template <typename T>
  View<T> part(View<T> matrix, std::size_t which = 0) const {
    return matrix.row_range(items).column_range({which * width + columns.first, columns.count});
  }

  Range items;
  std::size_t width;
  Range columns;
  float scale;
  MatrixView transposed;
  MatrixView weights;
  MatrixView score_gradients;
};

void compute_weights(const Head& head, ConstMatrixView input) {
  const MatrixView weights = head.weights;
  kernels::transpose(head.part(input, 0), head.transposed);
  head_product<false>(plain_view(head.part(input, 1)), head.transposed, weights);
  for (std::size_t i = 0; i < weights.columns; i += lanes) {
    Vector largest = load(weights[0] + i);
    for (std::size_t key = 1; key < weights.rows; ++key) largest = hn::Max(largest, load(weights[key] + i));
    Vector total = zero();
    for (std::size_t key = 0; key < weights.rows; ++key) {
      const Vector odds = exp((load(weights[key] + i) - largest) * splat(head.scale));
      store(odds, weights[key] + i);
      total += odds;
    }
    const Vector share = splat(1) / total;
    for (std::size_t key = 0; key < weights.rows; ++key) store(load(weights[key] + i) * share, weights[key] + i);
  }
}

void attend(const Attention& layer, MatrixView out) {
  for (std::size_t i = 0; i < out.rows; ++i) {
    for (std::size_t j = 0; j < out.columns; j += lanes) store(zero(), out[i] + j);
  }
  for (std::size_t row = 0; row < layer.items.rows; ++row) {
    for (std::size_t index = 0; index < layer.heads && layer.items.of_row(row).count > 0; ++index) {
      const Head head(layer, layer.items.of_row(row), index);
      compute_weights(head, layer.input);
      head_product<true>(transposed_view(head.weights), head.part(layer.input, 2), head.part(out));
    }
  }
}

void attend_backward(const Attention& layer, ConstMatrixView gradient, MatrixView input_gradient) {
  for (std::size_t row = 0; row < layer.items.rows; ++row) {
    for (std::size_t index = 0; index < layer.heads && layer.items.of_row(row).count > 0; ++index) {
      const Head head(layer, layer.items.of_row(row), index);
      const MatrixView weights = head.weights;
      const MatrixView score_gradients = head.score_gradients;
      compute_weights(head, layer.input);
      head_product<true>(plain_view(weights), head.part(gradient), head.part(input_gradient, 2));
      kernels::transpose(head.part(gradient), head.transposed);
      head_product<false>(plain_view(head.part(layer.input, 2)), head.transposed, score_gradients);
      for (std::size_t i = 0; i < score_gradients.columns; i += lanes) {
        Vector mean = zero();
        for (std::size_t key = 0; key < score_gradients.rows; ++key)
          mean = hn::MulAdd(load(weights[key] + i), load(score_gradients[key] + i), mean);
        for (std::size_t key = 0; key < score_gradients.rows; ++key)
          store((load(score_gradients[key] + i) - mean) * load(weights[key] + i) * splat(head.scale),
                score_gradients[key] + i);
      }
      head_product<true>(transposed_view(score_gradients), head.part(layer.input, 1), head.part(input_gradient, 0));
      head_product<true>(plain_view(score_gradients), head.part(layer.input, 0), head.part(input_gradient, 1));
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(attend);
HWY_EXPORT(attend_backward);

void attend(const Attention& layer, MatrixView out) { HWY_DYNAMIC_DISPATCH(attend)(layer, out); }

void attend_backward(const Attention& layer, ConstMatrixView gradient, MatrixView input_gradient) {
  HWY_DYNAMIC_DISPATCH(attend_backward)(layer, gradient, input_gradient);
}

}  // namespace rollick::kernels
#endif
