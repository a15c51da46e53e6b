#include "kernels/convolution.h"

#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

// A band of cells is the rows of a matrix product whose a is read in place, a Stretch at a time. So the input is never
// copied into patches.

// So many weights stay in the first-level cache while a band passes over them.
constexpr std::size_t held_weights = 6144;
constexpr std::size_t most_stretches = 64;
// These are whole numbers of blocks. The second keeps the band's gradients in the first-level cache.
constexpr std::size_t forward_band_rows = 240;
constexpr std::size_t held_gradients = 6144;

/// The rows of a block that is so many vectors wide. A narrow one needs more, to have enough independent sums.
constexpr std::size_t block_height(std::size_t vectors) { return 2 * vectors <= block_vectors ? 8 : 6; }

/// Calls `visit(vectors, column)` for each panel of columns, with its width as a constant.
template <typename Visit>
HWY_INLINE void for_each_panel(std::size_t columns, const Visit& visit) {
  const std::size_t end = round_up(columns, lanes);
  std::size_t column = 0;
  for (; column + block_vectors * lanes <= end; column += block_vectors * lanes)
    visit(std::integral_constant<std::size_t, block_vectors>(), column);
  for (; column + 2 * lanes <= end; column += 2 * lanes) visit(std::integral_constant<std::size_t, 2>(), column);
  if (column < end) visit(std::integral_constant<std::size_t, 1>(), column);
}

/// Calls `visit(height, first)` for each block of so many rows, with its height as a constant.
template <std::size_t Vectors, typename Visit>
HWY_INLINE void for_each_block(std::size_t rows, const Visit& visit) {
  constexpr std::size_t most = block_height(Vectors);
  std::size_t row = 0;
  for (; row + most <= rows; row += most) visit(std::integral_constant<std::size_t, most>(), row);
  for (; row + 4 <= rows; row += 4) visit(std::integral_constant<std::size_t, 4>(), row);
  if (rows - row == 3) visit(std::integral_constant<std::size_t, 3>(), row);
  if (rows - row == 2) visit(std::integral_constant<std::size_t, 2>(), row);
  if (rows - row == 1) visit(std::integral_constant<std::size_t, 1>(), row);
}

/// Some stretches of a band, in one panel of columns.
struct WindowPart {
  struct Piece {
    std::ptrdiff_t offset;
    std::ptrdiff_t depth;
    const float* weights;
  };

  ConstMatrixView a;
  MatrixView c;
  ConstMatrixView start;  ///< No data for zeros. A bias has a stride of 0.
  Activation activation;
  ConstMatrixView derivative_at;
  std::size_t weight_stride;
  std::size_t count;
  Piece pieces[most_stretches];
};

template <std::size_t Rows, std::size_t Vectors>
HWY_NOINLINE void cell_block(const WindowPart& HWY_RESTRICT part, const std::uint32_t* HWY_RESTRICT sources,
                             const std::uint32_t* HWY_RESTRICT targets) {
  Vector sums[Rows][Vectors];
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = zero();
  if (part.start.data != nullptr) {
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] = load(part.start[targets[i / Vectors]] + i % Vectors * lanes);
  }
  if (part.derivative_at.data != nullptr) {  // The forward pass is long past, so these have left the core's cache.
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
      if (i % Vectors * lanes % vector_floats != 0) continue;
      prefetch(part.derivative_at[targets[i / Vectors]] + i % Vectors * lanes);
      prefetch<Prefetch::to_write>(part.c[targets[i / Vectors]] + i % Vectors * lanes);
    }
  }
  const float* a[Rows];
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < Rows; ++i) a[i] = part.a[sources[i]];
  for (const WindowPart::Piece& piece : std::span(part.pieces, part.count)) {
    const float* b = piece.weights;
    ROLLICK_UNROLL_2
    for (std::ptrdiff_t k = piece.offset, end = k + piece.depth; k != end; ++k, b += part.weight_stride)
      add_outer_product([&](std::size_t i) ROLLICK_INLINE_LAMBDA { return a[i][k]; }, b, sums);
  }
  with_finish(part, [&](const auto& finish) ROLLICK_INLINE_LAMBDA {
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i)
      finish(sums[i / Vectors][i % Vectors], targets[i / Vectors], i % Vectors * lanes);
  });
}

/// The rows of wide weights fall into few sets of the cache, so they are first made contiguous.
void pack_pieces(WindowPart& part, float* packed) {
  for (WindowPart::Piece& piece : std::span(part.pieces, part.count)) {
    const float* from = std::exchange(piece.weights, packed);
    for (std::ptrdiff_t k = 0; k < piece.depth; ++k, from += part.weight_stride) {
      for (std::size_t j = 0; j < part.c.columns; j += lanes, packed += lanes) store(load(from + j), packed);
    }
  }
  part.weight_stride = part.c.columns;
}

template <std::size_t Vectors>
void convolve_panel(const CellBand& band, const Product& product, std::size_t column) {
  constexpr std::size_t rows_worth_copies = 24;
  const Range columns{column, Vectors * lanes};
  HWY_ALIGN float packed[held_weights];
  WindowPart part;
  part.a = product.a;
  part.c = product.c.column_range(columns);
  part.start = {product.bias != nullptr ? product.bias + column : nullptr};
  if (product.accumulate) part.start = part.c;
  part.derivative_at = product.derivative_at.empty() ? ConstMatrixView{} : product.derivative_at.column_range(columns);
  std::span<const ConvolutionIndex::Link> links = band.links;
  Stretch left{};
  const auto is_done = [&] { return links.empty() && left.weights.count == 0; };
  do {
    part.count = 0;
    for (std::size_t room = held_weights / columns.count; room > 0 && part.count < most_stretches && !is_done();) {
      if (left.weights.count == 0) left = take_stretch(links, product.a);
      const std::size_t depth = std::min(room, left.weights.count);
      part.pieces[part.count++] = {left.offset, static_cast<std::ptrdiff_t>(depth),
                                   product.b[left.weights.first] + column};
      left = {left.offset + static_cast<std::ptrdiff_t>(depth),
              {left.weights.first + depth, left.weights.count - depth}};
      room -= depth;
    }
    part.weight_stride = product.b.stride;
    if (product.b.stride > columns.count && band.rows >= rows_worth_copies) pack_pieces(part, packed);
    part.activation = is_done() ? product.activation : Activation::none;
    for_each_block<Vectors>(band.rows, [&](auto rows, std::size_t row) ROLLICK_INLINE_LAMBDA {
      cell_block<rows(), Vectors>(part, band.sources + row, band.targets + row);
    });
    part.start = part.c;
  } while (!is_done());
}

void convolve(const ConvolutionIndex::Direction& direction, const Product& product) {
  CellBand band;
  for (CellBands bands(direction, product.a, product.c, forward_band_rows); bands.next(band);) {
    for_each_panel(product.c.columns, [&](auto vectors, std::size_t column)
                                          ROLLICK_INLINE_LAMBDA { convolve_panel<vectors()>(band, product, column); });
  }
}

/// A band's gradients in one panel, made contiguous, and where each row's inputs are.
struct GradientPanel {
  std::size_t rows;
  const float* inputs[CellBand::most_rows];
  HWY_ALIGN float gradients[held_gradients];
};

template <std::size_t Rows, std::size_t Vectors>
HWY_NOINLINE void tap_block(const GradientPanel& HWY_RESTRICT panel, std::ptrdiff_t offset, MatrixView c) {
  Vector sums[Rows][Vectors];
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = zero();
  ROLLICK_UNROLL_2
  for (std::size_t row = 0; row < panel.rows; ++row)
    add_outer_product(panel.inputs[row] + offset, 1, panel.gradients + row * Vectors * lanes, sums);
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    float* to = c[i / Vectors] + i % Vectors * lanes;
    store(load(to) + sums[i / Vectors][i % Vectors], to);
  }
}

void add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                       MatrixView weight_gradient) {
  const std::size_t widest = std::min(padded(gradient.columns), block_vectors * lanes);
  CellBands bands(cell_index.forward, input, gradient, std::min(held_gradients / widest, CellBand::most_rows));
  GradientPanel panel;
  for (CellBand band; bands.next(band);) {
    panel.rows = band.rows;
    for (std::size_t row = 0; row < band.rows; ++row) panel.inputs[row] = input[band.sources[row]];
    for_each_panel(gradient.columns, [&](auto vectors, std::size_t column) ROLLICK_INLINE_LAMBDA {
      constexpr std::size_t width = vectors();
      for (std::size_t row = 0; row < band.rows; ++row) {
        ROLLICK_UNROLL
        for (std::size_t v = 0; v < width; ++v)
          store(load(gradient[band.targets[row]] + column + v * lanes), panel.gradients + (row * width + v) * lanes);
      }
      for (std::span<const ConvolutionIndex::Link> links = band.links; !links.empty();) {
        const Stretch stretch = take_stretch(links, input);
        for_each_block<width>(stretch.weights.count, [&](auto rows, std::size_t k) ROLLICK_INLINE_LAMBDA {
          tap_block<rows(), width>(
              panel, stretch.offset + static_cast<std::ptrdiff_t>(k),
              weight_gradient.row_range({stretch.weights.first + k, rows()}).column_range({column, width * lanes}));
        });
      }
    });
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(convolve);
HWY_EXPORT(add_tap_gradients);

void convolve(const ConvolutionIndex::Direction& direction, const Product& product) {
  HWY_DYNAMIC_DISPATCH(convolve)(direction, product);
}

void add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                       MatrixView weight_gradient) {
  HWY_DYNAMIC_DISPATCH(add_tap_gradients)(cell_index, input, gradient, weight_gradient);
}

}  // namespace rollick::kernels
#endif
