// The layers over grids that have no weights.

#include <cmath>

#include "kernels/convolution.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/grids.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

/// Calls `visit(links, source, target)` for each place of the window in each grid, with rows of the two matrices.
template <typename Visit>
HWY_INLINE void for_each_window(const ConvolutionIndex::Direction& forward, std::size_t out_rows, const Visit& visit) {
  for (std::size_t grid = 0; grid < out_rows / forward.targets; ++grid) {
    for (const ConvolutionIndex::Group& group : forward.groups) {
      for (const ConvolutionIndex::Cell cell : group.cells)
        visit(group.links, grid * forward.sources + cell.base, grid * forward.targets + cell.target);
    }
  }
}

void pool_windows(const ConvolutionIndex& cell_index, ConstMatrixView input, MatrixView out) {
  const auto pool = [&](const auto& links, std::size_t source, std::size_t target) ROLLICK_INLINE_LAMBDA {
    for (std::size_t j = 0; j < out.columns; j += lanes) {
      Vector largest = splat(-INFINITY);
      for (const ConvolutionIndex::Link& link : links)
        largest = at_least(load(input[source + static_cast<std::size_t>(link.offset)] + j), largest);
      store(largest, out[target] + j);
    }
  };
  for_each_window(cell_index.forward, out.rows, pool);
}

void pool_windows_backward(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView out,
                           ConstMatrixView gradient, MatrixView input_gradient) {
  const auto pass_back = [&](const auto& links, std::size_t source, std::size_t target) ROLLICK_INLINE_LAMBDA {
    for (std::size_t j = 0; j < out.columns; j += lanes) {
      Vector left = load(gradient[target] + j);
      for (const ConvolutionIndex::Link& link : links) {
        const std::size_t row = source + static_cast<std::size_t>(link.offset);
        const auto takes = load(input[row] + j) == load(out[target] + j);
        add_first_lanes(hn::IfThenElseZero(takes, left), lanes, input_gradient[row] + j);
        left = hn::IfThenZeroElse(takes, left);
      }
    }
  };
  for_each_window(cell_index.forward, out.rows, pass_back);
}

HWY_INLINE Vector load_numbers(const float* from) { return load(from); }

HWY_INLINE Vector load_numbers(const std::uint8_t* from) {
  return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), from)));
}

/// For tight rows, and one frame or up to four planes. Returns how many cells it has done.
template <typename Number>
HWY_INLINE std::size_t widen_vectors(const Number* from, std::size_t frames, float scale, MatrixView out) {
  const std::size_t count = frames == 1 ? out.rows * out.columns : out.rows;
  const auto plane = [=](std::size_t index, std::size_t i)
                         ROLLICK_INLINE_LAMBDA { return load_numbers(from + index * count + i) * splat(scale); };
  std::size_t i = 0;
  for (; frames == 1 && i + lanes <= count; i += lanes) store(plane(0, i), out.data + i);
  for (; frames == 1 && i < count; ++i) out.data[i] = static_cast<float>(from[i]) * scale;
  if (frames == 1) return out.rows;
  if (frames != out.columns) return 0;
  for (; frames == 2 && i + lanes <= count; i += lanes) hn::StoreInterleaved2(plane(0, i), plane(1, i), tag, out[i]);
  for (; frames == 3 && i + lanes <= count; i += lanes)
    hn::StoreInterleaved3(plane(0, i), plane(1, i), plane(2, i), tag, out[i]);
  for (; frames == 4 && i + lanes <= count; i += lanes)
    hn::StoreInterleaved4(plane(0, i), plane(1, i), plane(2, i), plane(3, i), tag, out[i]);
  return i;
}

template <typename Number>
HWY_INLINE void widen_numbers(const Number* from, std::size_t frames, float scale, MatrixView out) {
  const std::size_t done = out.stride == out.columns || out.rows == 1 ? widen_vectors(from, frames, scale, out) : 0;
  if (done == out.rows) return;
  const std::size_t each = out.columns / frames;
  for (std::size_t column = 0; column < out.columns; ++column) {
    const Number* own = from + column / each * each * out.rows + column % each;
    ROLLICK_UNROLL_4
    for (std::size_t cell = done; cell < out.rows; ++cell)
      out[cell][column] = static_cast<float>(own[cell * each]) * scale;
  }
}

void widen_grid(const StoredGrid& grid, MatrixView out) {
  grid.is_bytes ? widen_numbers(static_cast<const std::uint8_t*>(grid.numbers), grid.frames, grid.scale, out)
                : widen_numbers(static_cast<const float*>(grid.numbers), grid.frames, grid.scale, out);
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(pool_windows);
HWY_EXPORT(pool_windows_backward);
HWY_EXPORT(widen_grid);

void pool_windows(const ConvolutionIndex& cell_index, ConstMatrixView input, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(pool_windows)(cell_index, input, out);
}

void pool_windows_backward(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView out,
                           ConstMatrixView gradient, MatrixView input_gradient) {
  HWY_DYNAMIC_DISPATCH(pool_windows_backward)(cell_index, input, out, gradient, input_gradient);
}

void widen_grid(const StoredGrid& grid, MatrixView out) { HWY_DYNAMIC_DISPATCH(widen_grid)(grid, out); }

}  // namespace rollick::kernels
#endif
