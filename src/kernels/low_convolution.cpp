// Convolutions in bf16. A band of cells is rounded into a small buffer, from which the dot products read it.

#include <algorithm>

#include "kernels/convolution.h"
#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/low_convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

static_assert(low_channels == 2 * line_words && low_channels == dot_block_side);

/// Writes a line of words, from two lines of numbers.
HWY_INLINE void pack_line(const float* first, const float* second, std::uint32_t* to) {
  ROLLICK_UNROLL
  for (std::size_t j = 0; j < line_words; j += lanes)
    hn::StoreU(bf16_words([=](std::size_t i) ROLLICK_INLINE_LAMBDA { return load((i == 0 ? first : second) + j); }),
               word_tag, to + j);
}

HWY_NOINLINE void finish_cells(const CellBand& band, const Product& product, std::size_t column, const float* sums) {
  const ConstMatrixView start = product.accumulate ? ConstMatrixView(product.c) : ConstMatrixView{product.bias};
  const std::size_t columns = std::min(dot_block_side, product.c.columns - column);
  with_finish(product, [&](const auto& finish) ROLLICK_INLINE_LAMBDA {
    for (std::size_t row = 0; row < band.rows; ++row) {
      const std::size_t target = band.targets[row];
      for (std::size_t j = 0; j < columns; j += lanes) {
        const Vector sum = load(sums + row * dot_block_side + j);
        finish(start.data != nullptr ? sum + load(start[target] + column + j) : sum, target, column + j);
      }
    }
  });
}

void low_convolve(const ConvolutionIndex::Direction& direction, const Product& product, const LowMatrix& b,
                  Buffer<std::uint32_t>& scratch) {
  const std::size_t stride = spread_stride(b.depth);
  scratch.resize(std::max(scratch.size(), dot_block_side * stride + b.depth / line_words));
  std::uint32_t* const rounded = scratch.data();
  std::uint32_t* const b_starts = rounded + dot_block_side * stride;
  alignas(cache_line) float sums[dot_block_side * dot_block_side];
  const DotUnit& unit = dot_unit(LowPrecision::bf16);
  if (unit.begin != nullptr) unit.begin();
  CellBand band;
  for (CellBands bands(direction, product.a, product.c, dot_block_side); bands.next(band);) {
    DotBlock block{rounded, stride, band.rows, 0, nullptr, sums, b_starts, b.depth};
    for (std::span<const ConvolutionIndex::Link> links = band.links; !links.empty();) {
      const Stretch stretch = take_stretch(links, product.a);
      const std::size_t words = stretch.weights.count / 2;
      for (std::size_t row = 0; row < band.rows; ++row) {
        const float* from = product.a[band.sources[row]] + stretch.offset;
        std::uint32_t* to = rounded + row * stride + block.depth;
        for (std::size_t word = 0; word < words; word += line_words)
          pack_line(from + 2 * word, from + 2 * word + line_words, to + word);
      }
      for (std::size_t word = 0; word < words; word += line_words, block.depth += line_words)
        b_starts[block.depth / line_words] = static_cast<std::uint32_t>(stretch.weights.first / 2 + word);
    }
    for (std::size_t column = 0; column < product.c.columns; column += dot_block_side) {
      block.b = &b.words[column * b.depth];
      unit.multiply(block);
      finish_cells(band, product, column, sums);
    }
  }
  if (unit.end != nullptr) unit.end();
}

/// Packs 32 columns of `count` rows, pair by pair. A word of the second 16 columns lies `half_step` after the first's.
HWY_NOINLINE void pack_row_pairs(const float* const* rows, std::size_t count, std::ptrdiff_t offset, std::uint32_t* to,
                                 std::size_t word_step, std::size_t half_step) {
  for (std::size_t first = 0; first < count; first += 2 * line_words) {
    ROLLICK_UNROLL_4
    for (std::size_t i = first; i < first + line_words; ++i, to += word_step) {
      const float* upper = rows[i] + offset;
      const float* lower = rows[i + line_words] + offset;
      pack_line(upper, lower, to);
      pack_line(upper + line_words, lower + line_words, to + half_step);
    }
  }
}

// This adds up the transpose of the weights' gradient. Then only the output's gradient needs transposing, and not each
// of the many stretches of the input.
void low_add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                           MatrixView weight_gradient, Buffer<std::uint32_t>& scratch) {
  constexpr std::size_t most_words = CellBand::most_rows / 2;
  constexpr std::size_t stride = spread_stride(most_words);
  constexpr std::size_t block_floats = dot_block_side * dot_block_side;
  const std::size_t channels = gradient.columns;
  const std::size_t total = weight_gradient.rows * channels;
  scratch.resize(std::max(scratch.size(), total + channels * (stride + 1)));
  auto* const totals = reinterpret_cast<float*>(scratch.data());  // Block by block.
  float* const zeros = totals + total;
  std::uint32_t* const turned = scratch.data() + total + channels;
  std::fill_n(totals, total + channels, 0.0F);
  alignas(cache_line) std::uint32_t pairs[dot_block_side * most_words];
  alignas(cache_line) float sums[block_floats];
  const float* inputs[CellBand::most_rows];
  const float* gradients[CellBand::most_rows];
  const DotUnit& unit = dot_unit(LowPrecision::bf16);
  if (unit.begin != nullptr) unit.begin();
  CellBands bands(cell_index.forward, input, gradient, CellBand::most_rows);
  for (CellBand band; bands.next(band);) {
    const std::size_t rows = round_up(band.rows, 2 * line_words);
    const std::size_t depth = rows / 2;
    for (std::size_t row = 0; row < rows; ++row) {
      inputs[row] = input[band.sources[std::min(row, band.rows - 1)]];
      gradients[row] = row < band.rows ? gradient[band.targets[row]] : zeros;
    }
    for (std::size_t column = 0; column < channels; column += dot_block_side) {
      pack_row_pairs(gradients, rows, static_cast<std::ptrdiff_t>(column), pairs, dot_block_side, line_words);
      kernels::transpose({reinterpret_cast<const float*>(pairs), depth, dot_block_side, dot_block_side},
                         {reinterpret_cast<float*>(turned + column * stride), dot_block_side, depth, stride});
    }
    for (std::span<const ConvolutionIndex::Link> links = band.links; !links.empty();) {
      const Stretch stretch = take_stretch(links, input);
      for (std::size_t k = 0; k < stretch.weights.count; k += dot_block_side) {
        pack_row_pairs(inputs, rows, stretch.offset + static_cast<std::ptrdiff_t>(k), pairs, line_words,
                       depth * line_words);
        float* to = totals + (stretch.weights.first + k) * channels;
        for (std::size_t column = 0; column < channels; column += dot_block_side, to += block_floats) {
          unit.multiply({turned + column * stride, stride, dot_block_side, depth, pairs, sums});
          ROLLICK_UNROLL_4
          for (std::size_t i = 0; i < block_floats; i += lanes) store(load(to + i) + load(sums + i), to + i);
        }
      }
    }
  }
  if (unit.end != nullptr) unit.end();
  const MatrixView block{sums, dot_block_side, dot_block_side, dot_block_side};
  for (std::size_t k = 0; k < weight_gradient.rows; k += dot_block_side) {
    for (std::size_t column = 0; column < channels; column += dot_block_side) {
      kernels::transpose({totals + k * channels + column * dot_block_side, block.rows, block.columns, block.stride},
                         block);
      kernels::add_columns(block, weight_gradient.row_range({k, block.rows}).column_range({column, block.columns}));
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(low_convolve);
HWY_EXPORT(low_add_tap_gradients);

void low_convolve(const ConvolutionIndex::Direction& direction, const Product& product, const LowMatrix& b,
                  Buffer<std::uint32_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(low_convolve)(direction, product, b, scratch);
}

void low_add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                           MatrixView weight_gradient, Buffer<std::uint32_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(low_add_tap_gradients)(cell_index, input, gradient, weight_gradient, scratch);
}

}  // namespace rollick::kernels
#endif
