#include "kernels/convolution.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

// Each cell is a sum of small matrix products, one for each of its pairs, whose rows are that cell in every grid. So
// the input is never copied into patches.

/// How to find the elements of one side of those products.
struct Factor {
  const float* data;
  std::size_t pair_step;
  std::size_t depth_step;
  std::size_t row_step = 0;
};

struct CellSum {
  Factor a;
  Factor b;
  std::size_t depth;
  std::span<const ConvolutionIndex::Pair> pairs;
  MatrixView c;
  ConstMatrixView start;  ///< No data for zeros. A bias has a stride of 0.
  Activation activation = Activation::none;
  ConstMatrixView derivative_at{};
};

template <std::size_t Rows, std::size_t Vectors>
HWY_NOINLINE void cell_block(const CellSum& HWY_RESTRICT sum, std::size_t row, std::size_t column) {
  Vector sums[Rows][Vectors];
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = zero();
  if (sum.start.data != nullptr) {
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] = load(sum.start[row + i / Vectors] + column + i % Vectors * lanes);
  }
  for (const ConvolutionIndex::Pair pair : sum.pairs) {
    const float* a = sum.a.data + pair.first * sum.a.pair_step + row * sum.a.row_step;
    const float* b = sum.b.data + pair.second * sum.b.pair_step + column;
    for (std::size_t left = sum.depth; left > 0; --left, a += sum.a.depth_step, b += sum.b.depth_step)
      add_outer_product(a, sum.a.row_step, b, sums);
  }
  const MatrixView c = sum.c;
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < Rows * Vectors; ++i)
    store(sums[i / Vectors][i % Vectors], c[row + i / Vectors] + column + i % Vectors * lanes);
}

template <std::size_t Vectors>
void cell_rows(const CellSum& sum, std::size_t column) {
  constexpr std::size_t most = 2 * Vectors <= block_vectors ? 8 : 6;
  std::size_t row = 0;
  for (; row + most <= sum.c.rows; row += most) cell_block<most, Vectors>(sum, row, column);
  for (; row + 4 <= sum.c.rows; row += 4) cell_block<4, Vectors>(sum, row, column);
  for (; row + 2 <= sum.c.rows; row += 2) cell_block<2, Vectors>(sum, row, column);
  if (row < sum.c.rows) cell_block<1, Vectors>(sum, row, column);
}

void add_up(const CellSum& sum) {
  const std::size_t end = round_up(sum.c.columns, lanes);
  std::size_t column = 0;
  for (; column + block_vectors * lanes <= end; column += block_vectors * lanes) cell_rows<block_vectors>(sum, column);
  for (; column + 2 * lanes <= end; column += 2 * lanes) cell_rows<2>(sum, column);
  if (column < end) cell_rows<1>(sum, column);
  const MatrixView c = sum.c;
  const ConstMatrixView at = sum.derivative_at;
  const Activation activation = sum.activation;
  for (std::size_t i = 0; activation != Activation::none && i < c.rows; ++i) {
    for (std::size_t j = 0; j < end; j += lanes) {
      const Vector value = load(c[i] + j);
      store(at.data == nullptr ? activated(activation, value) : times_derivative(activation, value, load(at[i] + j)),
            c[i] + j);
    }
  }
}

/// One cell of every grid.
template <typename T>
View<T> cell_of(View<T> grids, std::size_t cell, std::size_t cells) {
  return {grids[cell], grids.rows / cells, grids.columns, cells * grids.stride};
}

void through_taps(const ConvolutionIndex& cell_index, const std::vector<ConvolutionIndex::Sum>& sums,
                  std::size_t a_cells, const Product& product) {
  const std::size_t depth = product.a.columns;
  for (const ConvolutionIndex::Sum& sum : sums) {
    const MatrixView c = cell_of(product.c, sum.target, sums.size());
    add_up(
        {{product.a.data, product.a.stride, 1, a_cells * product.a.stride},
         {product.b.data, depth * product.b.stride, product.b.stride},
         depth,
         cell_index.of(sum),
         c,
         product.accumulate ? ConstMatrixView(c) : ConstMatrixView{product.bias},
         product.activation,
         product.derivative_at.empty() ? ConstMatrixView{} : cell_of(product.derivative_at, sum.target, sums.size())});
  }
}

void convolve(const ConvolutionIndex& cell_index, const Product& product) {
  through_taps(cell_index, cell_index.to_outputs, cell_index.inputs, product);
}

void convolve_back(const ConvolutionIndex& cell_index, const Product& product) {
  through_taps(cell_index, cell_index.to_inputs, cell_index.outputs, product);
}

void add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                       MatrixView weight_gradient) {
  for (const ConvolutionIndex::Sum& sum : cell_index.to_taps) {
    if (sum.pairs.count == 0) continue;
    const MatrixView c = weight_gradient.row_range({sum.target * input.columns, input.columns});
    add_up({{input.data, input.stride, cell_index.inputs * input.stride, 1},
            {gradient.data, gradient.stride, cell_index.outputs * gradient.stride},
            input.rows / cell_index.inputs,
            cell_index.of(sum),
            c,
            c});
  }
}

void pool_windows(const ConvolutionIndex& cell_index, ConstMatrixView input, MatrixView out) {
  for (std::size_t row = 0; row < out.rows; ++row) {
    const std::size_t first = row / cell_index.outputs * cell_index.inputs;
    for (std::size_t j = 0; j < out.columns; j += lanes) {
      Vector largest = splat(-INFINITY);
      for (const ConvolutionIndex::Pair pair : cell_index.of(cell_index.to_outputs[row % cell_index.outputs]))
        largest = at_least(load(input[first + pair.first] + j), largest);
      store(largest, out[row] + j);
    }
  }
}

void pool_windows_backward(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView out,
                           ConstMatrixView gradient, MatrixView input_gradient) {
  for (std::size_t row = 0; row < out.rows; ++row) {
    const std::size_t first = row / cell_index.outputs * cell_index.inputs;
    for (std::size_t j = 0; j < out.columns; j += lanes) {
      Vector left = load(gradient[row] + j);
      for (const ConvolutionIndex::Pair pair : cell_index.of(cell_index.to_outputs[row % cell_index.outputs])) {
        const auto takes = load(input[first + pair.first] + j) == load(out[row] + j);
        add_first_lanes(hn::IfThenElseZero(takes, left), lanes, input_gradient[first + pair.first] + j);
        left = hn::IfThenZeroElse(takes, left);
      }
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(convolve);
HWY_EXPORT(convolve_back);
HWY_EXPORT(add_tap_gradients);
HWY_EXPORT(pool_windows);
HWY_EXPORT(pool_windows_backward);

void convolve(const ConvolutionIndex& cell_index, const Product& product) {
  HWY_DYNAMIC_DISPATCH(convolve)(cell_index, product);
}

void convolve_back(const ConvolutionIndex& cell_index, const Product& product) {
  HWY_DYNAMIC_DISPATCH(convolve_back)(cell_index, product);
}

void add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                       MatrixView weight_gradient) {
  HWY_DYNAMIC_DISPATCH(add_tap_gradients)(cell_index, input, gradient, weight_gradient);
}

void pool_windows(const ConvolutionIndex& cell_index, ConstMatrixView input, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(pool_windows)(cell_index, input, out);
}

void pool_windows_backward(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView out,
                           ConstMatrixView gradient, MatrixView input_gradient) {
  HWY_DYNAMIC_DISPATCH(pool_windows_backward)(cell_index, input, out, gradient, input_gradient);
}

}  // namespace rollick::kernels
#endif
