#include "kernels/matmul.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

// A block of c, 6 rows by this many vectors, stays in registers: AVX-512 has 32 of them and the other targets 16.
constexpr std::size_t block_vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr std::size_t panel_columns = block_vectors * lanes;
// A panel of b, this deep, stays in the first-level cache while every row of a passes over it.
constexpr std::size_t panel_depth = 128;

/// The part of a product that one panel of b takes part in.
struct Panel {
  const float* a;
  std::size_t a_row_step;
  std::size_t a_depth_step;
  std::size_t rows;
  ConstMatrixView b;
  MatrixView c;
  ConstMatrixView start;  ///< What the sums start from. A bias has a stride of 0.
  Activation activation;
  ConstMatrixView slope_at;
};

template <Activation activation, std::size_t Rows, std::size_t Vectors>
HWY_INLINE void finish(const Vector (&sums)[Rows][Vectors], MatrixView c, ConstMatrixView slope_at, std::size_t row) {
  if (activation == Activation::none || slope_at.data == nullptr) {
    ROLLICK_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) {
      ROLLICK_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) store(activated(activation, sums[r][v]), c[row + r] + v * lanes);
    }
    return;
  }
  ROLLICK_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) {
    ROLLICK_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      store(through_slope(activation, sums[r][v], load(slope_at[row + r] + v * lanes)), c[row + r] + v * lanes);
    }
  }
}

/// Does whole blocks from `row` on, and returns the first row that is left.
template <std::size_t Rows, std::size_t Vectors>
HWY_NOINLINE std::size_t blocks(const Panel& panel, std::size_t row) {
  for (; row + Rows <= panel.rows; row += Rows) {
    Vector sums[Rows][Vectors];
    ROLLICK_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) {
      ROLLICK_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] = load(panel.start[row + r] + v * lanes);
    }
    const float* a = panel.a + row * panel.a_row_step;
    const float* b = panel.b.data;
    for (std::size_t left = panel.b.rows; left > 0; --left, a += panel.a_depth_step, b += panel.b.stride) {
      Vector b_row[Vectors];
      ROLLICK_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) b_row[v] = load(b + v * lanes);
      ROLLICK_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) {
        const Vector factor = splat(a[r * panel.a_row_step]);
        ROLLICK_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, b_row[v], sums[r][v]);
      }
    }
    if (panel.activation == Activation::tanh) {
      finish<Activation::tanh>(sums, panel.c, panel.slope_at, row);
    } else if (panel.activation == Activation::relu) {
      finish<Activation::relu>(sums, panel.c, panel.slope_at, row);
    } else {
      finish<Activation::none>(sums, panel.c, panel.slope_at, row);
    }
  }
  return row;
}

template <std::size_t Vectors>
void all_rows(const Panel& panel) {
  std::size_t row = panel.rows >= 6 ? blocks<6, Vectors>(panel, 0) : 0;
  if (panel.rows - row >= 4) row = blocks<4, Vectors>(panel, row);
  if (panel.rows - row >= 2) row = blocks<2, Vectors>(panel, row);
  if (panel.rows > row) blocks<1, Vectors>(panel, row);
}

void one_panel(const Panel& panel) {
  if (panel.b.columns == panel_columns) return all_rows<block_vectors>(panel);
  return panel.b.columns == lanes ? all_rows<1>(panel) : all_rows<2>(panel);
}

/// The rows of a wide b fall into few sets of the cache, so a panel that many rows will use is first made contiguous.
HWY_NOINLINE void one_packed_panel(Panel panel) {
  HWY_ALIGN float packed[panel_depth * panel_columns];
  const std::size_t width = panel.b.columns;
  for (std::size_t k = 0; k < panel.b.rows; ++k) {
    for (std::size_t j = 0; j < width; j += lanes) store(load(panel.b[k] + j), packed + k * width + j);
  }
  panel.b = {packed, panel.b.rows, width, width};
  one_panel(panel);
}

void matmul(const Product& product) {
  HWY_ALIGN static constexpr float zeros[panel_columns] = {};
  const std::size_t depth = product.b.rows;
  const std::size_t vectors = (product.c.columns + lanes - 1) / lanes;
  const bool pack = product.b.stride > 64 && product.c.rows >= 24 && depth > 32;
  const std::size_t a_row_step = product.transpose_a ? 1 : product.a.stride;
  const std::size_t a_depth_step = product.transpose_a ? product.a.stride : 1;
  for (std::size_t k = 0; k < depth; k += panel_depth) {
    const bool last = k + panel_depth >= depth;
    for (std::size_t done = 0; done < vectors;) {
      const std::size_t taken =
          vectors - done >= block_vectors ? block_vectors : std::min<std::size_t>(vectors - done, 2);
      const Range columns{done * lanes, taken * lanes};
      ConstMatrixView start{product.bias != nullptr ? product.bias + columns.first : zeros};
      if (k > 0 || product.accumulate) start = product.c.column_range(columns);
      const Panel panel{product.a.data + k * a_depth_step,
                        a_row_step,
                        a_depth_step,
                        product.c.rows,
                        product.b.row_range({k, std::min(panel_depth, depth - k)}).column_range(columns),
                        product.c.column_range(columns),
                        start,
                        last ? product.activation : Activation::none,
                        product.slope_at.empty() ? ConstMatrixView{} : product.slope_at.column_range(columns)};
      pack ? one_packed_panel(panel) : one_panel(panel);
      done += taken;
    }
  }
}

template <std::size_t Rows>
HWY_INLINE void dots(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c, std::size_t row) {
  for (std::size_t j = 0; j < b.rows; ++j) {
    Vector sums[Rows];
    ROLLICK_UNROLL
    for (Vector& sum : sums) sum = zero();
    for (std::size_t k = 0; k < a.columns; k += lanes) {
      const Vector weights = load(b[j] + k);
      ROLLICK_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) sums[r] = hn::MulAdd(load(a[row + r] + k), weights, sums[r]);
    }
    ROLLICK_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) c[row + r][j] = bias[j] + sum_of(sums[r]);
  }
}

void thin_matmul(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c) {
  std::size_t row = 0;
  for (; row + 4 <= c.rows; row += 4) dots<4>(a, b, bias, c, row);
  for (; row < c.rows; ++row) dots<1>(a, b, bias, c, row);
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(matmul);
HWY_EXPORT(thin_matmul);

void matmul(const Product& product) { HWY_DYNAMIC_DISPATCH(matmul)(product); }

void thin_matmul(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c) {
  HWY_DYNAMIC_DISPATCH(thin_matmul)(a, b, bias, c);
}

}  // namespace rollick::kernels
#endif
