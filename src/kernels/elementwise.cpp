#include "kernels/elementwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

void add(ConstMatrixView a, ConstMatrixView b, Activation activation, MatrixView out) {
  for (std::size_t i = 0; i < out.rows; ++i) {
    for (std::size_t j = 0; j < out.columns; j += lanes)
      store(activated(activation, load(a[i] + j) + load(b[i] + j)), out[i] + j);
  }
}

void activate(ConstMatrixView from, Activation activation, MatrixView out) {
  for (std::size_t i = 0; i < out.rows; ++i) {
    for (std::size_t j = 0; j < out.columns; j += lanes) store(activated(activation, load(from[i] + j)), out[i] + j);
  }
}

void multiply_by_derivative(Activation activation, ConstMatrixView outputs, MatrixView gradient) {
  for (std::size_t i = 0; i < gradient.rows; ++i) {
    for (std::size_t j = 0; j < gradient.columns; j += lanes) {
      store(times_derivative(activation, load(gradient[i] + j), load(outputs[i] + j)), gradient[i] + j);
    }
  }
}

HWY_INLINE void add_sums_of_band(ConstMatrixView values, float* sums) {
  for (std::size_t j = 0; j < values.columns; j += lanes) {
    Vector partial[4] = {load(sums + j), zero(), zero(), zero()};
    std::size_t i = 0;
    for (; i + 4 <= values.rows; i += 4) {
      ROLLICK_UNROLL
      for (std::size_t r = 0; r < 4; ++r) partial[r] += load(values[i + r] + j);
    }
    for (; i < values.rows; ++i) partial[0] += load(values[i] + j);
    store((partial[0] + partial[1]) + (partial[2] + partial[3]), sums + j);
  }
}

void add_column_sums(ConstMatrixView values, float* sums) {
  constexpr std::size_t rows_in_cache = 1024;
  for (std::size_t row = 0; row < values.rows; row += rows_in_cache)
    add_sums_of_band(values.row_range({row, std::min(rows_in_cache, values.rows - row)}), sums);
}

void transpose(ConstMatrixView from, MatrixView to) {
  std::size_t rows_done = 0;
  std::size_t columns_done = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> four;
  rows_done = from.rows / 4 * 4;
  columns_done = from.columns / 4 * 4;
  // Sixteen rows at a time fill whole cache lines of `to`, and use whole lines of `from` before they are evicted.
  for (std::size_t first = 0; first < rows_done; first += vector_floats)
    for (std::size_t j = 0; j < columns_done; j += 4) {
      for (std::size_t i = first; i < std::min(first + vector_floats, rows_done); i += 4) {
        const auto row0 = hn::LoadU(four, from[i] + j);
        const auto row1 = hn::LoadU(four, from[i + 1] + j);
        const auto row2 = hn::LoadU(four, from[i + 2] + j);
        const auto row3 = hn::LoadU(four, from[i + 3] + j);
        const auto even_low = hn::InterleaveLower(four, row0, row2);
        const auto even_high = hn::InterleaveUpper(four, row0, row2);
        const auto odd_low = hn::InterleaveLower(four, row1, row3);
        const auto odd_high = hn::InterleaveUpper(four, row1, row3);
        hn::StoreU(hn::InterleaveLower(four, even_low, odd_low), four, to[j] + i);
        hn::StoreU(hn::InterleaveUpper(four, even_low, odd_low), four, to[j + 1] + i);
        hn::StoreU(hn::InterleaveLower(four, even_high, odd_high), four, to[j + 2] + i);
        hn::StoreU(hn::InterleaveUpper(four, even_high, odd_high), four, to[j + 3] + i);
      }
    }
#endif
  for (std::size_t j = 0; j < from.columns; ++j) {
    ROLLICK_UNROLL_4
    for (std::size_t i = j < columns_done ? rows_done : 0; i < from.rows; ++i) to[j][i] = from[i][j];
  }
}

void gather_rows(ConstMatrixView from, std::span<const std::uint32_t> rows, MatrixView to) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < from.columns; j += lanes) store(load(from[rows[i]] + j), to[i] + j);
  }
}

void standardize(ConstMatrixView from, const float* mean, const float* scale, float clip, MatrixView to) {
  for (std::size_t i = 0; i < from.rows; ++i) {
    for (std::size_t j = 0; j < from.columns; j += lanes) {
      store(clamp((load(from[i] + j) - load(mean + j)) * load(scale + j), -clip, clip), to[i] + j);
    }
  }
}

void copy_columns(ConstMatrixView from, MatrixView to) {
  for (std::size_t i = 0; i < to.rows; ++i) {
    std::size_t j = 0;
    for (; j + lanes <= to.columns; j += lanes) store(load(from[i] + j), to[i] + j);
    if (j < to.columns) hn::BlendedStore(load(from[i] + j), hn::FirstN(tag, to.columns - j), tag, to[i] + j);
  }
}

void add_columns(ConstMatrixView from, MatrixView to) {
  for (std::size_t i = 0; i < to.rows; ++i) {
    for (std::size_t j = 0; j < to.columns; j += lanes) add_first_lanes(load(from[i] + j), to.columns - j, to[i] + j);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(add);
HWY_EXPORT(activate);
HWY_EXPORT(multiply_by_derivative);
HWY_EXPORT(add_column_sums);
HWY_EXPORT(transpose);
HWY_EXPORT(gather_rows);
HWY_EXPORT(standardize);
HWY_EXPORT(copy_columns);
HWY_EXPORT(add_columns);

void add(ConstMatrixView a, ConstMatrixView b, Activation activation, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(add)(a, b, activation, out);
}

void multiply_by_derivative(Activation activation, ConstMatrixView outputs, MatrixView gradient) {
  HWY_DYNAMIC_DISPATCH(multiply_by_derivative)(activation, outputs, gradient);
}

void activate(ConstMatrixView from, Activation activation, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(activate)(from, activation, out);
}

void add_column_sums(ConstMatrixView values, float* sums) { HWY_DYNAMIC_DISPATCH(add_column_sums)(values, sums); }

void transpose(ConstMatrixView from, MatrixView to) { HWY_DYNAMIC_DISPATCH(transpose)(from, to); }

void gather_rows(ConstMatrixView from, std::span<const std::uint32_t> rows, MatrixView to) {
  HWY_DYNAMIC_DISPATCH(gather_rows)(from, rows, to);
}

void standardize(ConstMatrixView from, const float* mean, const float* scale, float clip, MatrixView to) {
  HWY_DYNAMIC_DISPATCH(standardize)(from, mean, scale, clip, to);
}

void copy_columns(ConstMatrixView from, MatrixView to) { HWY_DYNAMIC_DISPATCH(copy_columns)(from, to); }

void add_columns(ConstMatrixView from, MatrixView to) { HWY_DYNAMIC_DISPATCH(add_columns)(from, to); }

}  // namespace rollick::kernels
#endif
