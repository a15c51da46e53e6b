#include "kernels/matmul.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

constexpr std::size_t panel_columns = block_vectors * lanes;
// A panel of b, this deep, stays in the first-level cache while every row of a passes over it.
constexpr std::size_t panel_depth = 128;
constexpr std::size_t rows_worth_packing = 24;
// With no more rows than this, a block is 4 vectors wide on every target, to have enough independent sums.
constexpr std::size_t few_rows = 3;
// A product no deeper than this is bound by its stores, and goes through c in the order of memory.
constexpr std::size_t shallow_depth = 4;
// A slab of b, 64 KB of stack, stays in the second-level cache while a band of rows of a passes over it.
constexpr std::size_t slab_depth = 256;
constexpr std::size_t slab_columns = 64;
// A whole number of blocks, and few enough that the TLB holds a page of a and a page of c for each row.
constexpr std::size_t band_rows = 516;
constexpr std::size_t rows_worth_slabs = 128;
// Fetching a row of the next panel this often is about all that the last-level cache can deliver.
constexpr std::size_t steps_per_fetch = 8;
// A weight gradient of more floats is beyond the cache, and goes in bands of rows, nearer to the order of memory.
constexpr std::size_t floats_beyond_cache = 500'000;
constexpr std::size_t gradient_band_rows = 192;

/// The part of a product that some columns of b, no deeper than a panel or a slab, take part in.
struct Panel {
  const float* a;
  std::size_t a_row_step;
  std::size_t a_depth_step;
  ConstMatrixView b;
  MatrixView c;
  ConstMatrixView start;  ///< What the sums start from; no data for zeros. A bias has a stride of 0.
  Activation activation;
  ConstMatrixView derivative_at;
  ConstMatrixView ahead{};  ///< Rows of a panel's width that will be needed next, and may be far from the core.
  float* packed = nullptr;  ///< Where b is copied to.
};

/// What a block does while its multiply-adds keep the core busy.
enum class Meanwhile { nothing, pack, fetch_ahead };

/// Does `rows`, which are a whole number of blocks, in all columns.
template <std::size_t Rows, std::size_t Vectors, Meanwhile meanwhile = Meanwhile::nothing>
HWY_NOINLINE void blocks(const Panel& HWY_RESTRICT panel, Range rows) {
  [[maybe_unused]] std::size_t fetched = 0;
  for (std::size_t column = 0; column < panel.c.columns; column += Vectors * lanes) {
    for (std::size_t row = rows.first; row < rows.end(); row += Rows) {
      Vector sums[Rows][Vectors];
      ROLLICK_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = zero();
      if (panel.start.data != nullptr) {
        ROLLICK_UNROLL
        for (std::size_t i = 0; i < Rows * Vectors; ++i) {
          sums[i / Vectors][i % Vectors] = load(panel.start[row + i / Vectors] + column + i % Vectors * lanes);
        }
      }
      const float* a = panel.a + row * panel.a_row_step;
      const float* b = panel.b.data + column;
      std::size_t left = panel.b.rows;
      if constexpr (meanwhile == Meanwhile::pack) {
        for (float* packed = panel.packed; left > 0; --left, a += panel.a_depth_step, b += panel.b.stride) {
          ROLLICK_UNROLL
          for (std::size_t j = 0; j < Vectors; ++j, packed += lanes) store(load(b + j * lanes), packed);
          add_outer_product(a, panel.a_row_step, b, sums);
        }
      }
      if constexpr (meanwhile == Meanwhile::fetch_ahead) {
        for (; left >= steps_per_fetch && fetched < panel.ahead.rows; left -= steps_per_fetch, ++fetched) {
          ROLLICK_UNROLL
          for (std::size_t j = 0; j < panel_columns; j += cache_line / sizeof(float))
            prefetch<Prefetch::to_read_later>(panel.ahead[fetched] + j);
          ROLLICK_UNROLL_4
          for (std::size_t i = 0; i < steps_per_fetch; ++i, a += panel.a_depth_step, b += panel.b.stride)
            add_outer_product(a, panel.a_row_step, b, sums);
        }
      }
      ROLLICK_UNROLL_4
      for (; left > 0; --left, a += panel.a_depth_step, b += panel.b.stride) {
        add_outer_product(a, panel.a_row_step, b, sums);
      }
      with_finish(panel, [&](const auto& finish) ROLLICK_INLINE_LAMBDA {
        ROLLICK_UNROLL
        for (std::size_t i = 0; i < Rows * Vectors; ++i)
          finish(sums[i / Vectors][i % Vectors], row + i / Vectors, column + i % Vectors * lanes);
      });
    }
  }
}

/// Does the rows from `row` on.
template <std::size_t Vectors>
void all_rows(const Panel& panel, std::size_t row = 0) {
  const auto take = [&](std::size_t block_rows, void (*kernel)(const Panel&, Range)) {
    const std::size_t count = (panel.c.rows - row) / block_rows * block_rows;
    if (count > 0) kernel(panel, {row, count});
    row += count;
  };
  if constexpr (Vectors <= block_vectors) {
    take(6, Vectors == block_vectors && panel.ahead.rows > 0 ? blocks<6, block_vectors, Meanwhile::fetch_ahead>
                                                             : blocks<6, Vectors>);
    take(4, blocks<4, Vectors>);
  }
  take(3, blocks<3, Vectors>);
  take(2, blocks<2, Vectors>);
  take(1, blocks<1, Vectors>);
}

void in_blocks(const Panel& panel, std::size_t vectors) {
  if (vectors == 4) return all_rows<4>(panel);
  return vectors == 2 ? all_rows<2>(panel) : all_rows<1>(panel);
}

/// The rows of a wide b fall into few sets of the cache, so a panel that many rows will use is first made contiguous.
ConstMatrixView pack(ConstMatrixView b, float* packed) {
  for (std::size_t k = 0; k < b.rows; ++k) {
    for (std::size_t j = 0; j < b.columns; j += lanes) store(load(b[k] + j), packed + k * b.columns + j);
  }
  return {packed, b.rows, b.columns, b.columns};
}

HWY_NOINLINE void in_packed_blocks(Panel panel, std::size_t vectors) {
  HWY_ALIGN float packed[panel_depth * panel_columns];
  if (vectors < block_vectors) {
    panel.b = pack(panel.b, packed);
    return in_blocks(panel, vectors);
  }
  const std::size_t first_rows = panel.c.rows % 6 == 4 ? 4 : 6;
  panel.packed = packed;
  (first_rows == 4 ? blocks<4, block_vectors, Meanwhile::pack>
                   : blocks<6, block_vectors, Meanwhile::pack>)(panel, {0, first_rows});
  panel.b = {packed, panel.b.rows, panel_columns, panel_columns};
  all_rows<block_vectors>(panel, first_rows);
}

/// Takes two rows at a time. An odd last row is done twice, so the sums cannot start from c.
template <std::size_t Depth>
HWY_NOINLINE void shallow(const Panel& HWY_RESTRICT panel) {
  with_finish(panel, [&](const auto& finish) ROLLICK_INLINE_LAMBDA {
    for (std::size_t row = 0; row < panel.c.rows; row += 2) {
      const std::size_t next = std::min(row + 1, panel.c.rows - 1);
      Vector upper[Depth];
      Vector lower[Depth];
      ROLLICK_UNROLL
      for (std::size_t k = 0; k < Depth; ++k) {
        upper[k] = splat(panel.a[row * panel.a_row_step + k * panel.a_depth_step]);
        lower[k] = splat(panel.a[next * panel.a_row_step + k * panel.a_depth_step]);
      }
      ROLLICK_UNROLL_4
      for (std::size_t column = 0; column < panel.c.columns; column += lanes) {
        Vector upper_sum = panel.start.data != nullptr ? load(panel.start.data + column) : zero();
        Vector lower_sum = upper_sum;
        ROLLICK_UNROLL
        for (std::size_t k = 0; k < Depth; ++k) {
          const Vector weights = load(panel.b[k] + column);
          upper_sum = hn::MulAdd(upper[k], weights, upper_sum);
          lower_sum = hn::MulAdd(lower[k], weights, lower_sum);
        }
        finish(upper_sum, row, column);
        finish(lower_sum, next, column);
      }
    }
  });
}

Panel panel_of(const Product& product, Range depths, Range columns) {
  const std::size_t a_depth_step = product.transpose_a ? product.a.stride : 1;
  ConstMatrixView start{product.bias != nullptr ? product.bias + columns.first : nullptr};
  if (depths.first > 0 || product.accumulate) start = product.c.column_range(columns);
  return {product.a.data + depths.first * a_depth_step,
          product.transpose_a ? 1 : product.a.stride,
          a_depth_step,
          product.b.row_range(depths).column_range(columns),
          product.c.column_range(columns),
          start,
          depths.end() == product.b.rows ? product.activation : Activation::none,
          product.derivative_at.empty() ? ConstMatrixView{} : product.derivative_at.column_range(columns)};
}

// Skipping zeros costs a load for each multiply-add, and leaves one row's sums to hide the latency. That pays only
// where a row of 64 is 8 vectors.
#if HWY_TARGET == HWY_AVX2
constexpr std::size_t sparse_side = 64;

/// Bit k of `bits[i]` is set where row `rows.first + i` of a is not zero at depth k.
HWY_INLINE void find_nonzeros(const Panel& panel, Range rows, std::uint64_t* bits) {
  const std::size_t depth = panel.b.rows;
  if (panel.a_depth_step == 1) {
    for (std::size_t i = 0; i < rows.count; ++i) {
      std::uint64_t zeros = 0;
      ROLLICK_UNROLL
      for (std::size_t k = 0; k < sparse_side; k += lanes) {
        if (k >= depth) break;
        std::uint8_t eight[8];
        hn::StoreMaskBits(tag, load(panel.a + (rows.first + i) * panel.a_row_step + k) == zero(), eight);
        zeros |= std::uint64_t{eight[0]} << k;
      }
      bits[i] = ~zeros & ~std::uint64_t{0} >> (sparse_side - depth);
    }
    return;
  }
  const hn::RebindToUnsigned<Tag> words;
  for (std::size_t i = 0; i < rows.count; i += lanes) {
    std::uint32_t halves[2][lanes];
    for (std::size_t half = 0; half < 2; ++half) {
      auto zeros = hn::Zero(words);
      const std::size_t first = 32 * half;
      ROLLICK_UNROLL_4
      for (std::size_t end = std::min(depth, first + 32); end > first; --end) {
        const auto is_zero = load(panel.a + (end - 1) * panel.a_depth_step + rows.first + i) == zero();
        zeros = zeros + zeros - hn::BitCast(words, hn::VecFromMask(tag, is_zero));
      }
      hn::StoreU(zeros, words, halves[half]);
    }
    for (std::size_t j = 0; j < lanes; ++j) {
      bits[i + j] = ~(std::uint64_t{halves[1][j]} << 32 | halves[0][j]) & ~std::uint64_t{0} >> (sparse_side - depth);
    }
  }
}

/// For a panel `sparse_side` wide and at most that deep, whose b has that stride.
HWY_NOINLINE void sparse_rows(const Panel& HWY_RESTRICT panel) {
  constexpr std::size_t vectors = sparse_side / lanes;
  std::uint64_t bits[sparse_side];
  for (std::size_t row = 0; row < panel.c.rows; ++row) {
    if (row % sparse_side == 0) find_nonzeros(panel, {row, std::min(sparse_side, panel.c.rows - row)}, bits);
    Vector sums[vectors];
    ROLLICK_UNROLL
    for (std::size_t v = 0; v < vectors; ++v)
      sums[v] = panel.start.data != nullptr ? load(panel.start[row] + v * lanes) : zero();
    const float* a = panel.a + row * panel.a_row_step;
    for (std::uint64_t left = bits[row % sparse_side]; left != 0; left &= left - 1) {
      const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
      const Vector factor = splat(a[k * panel.a_depth_step]);
      const float* b = panel.b.data + k * sparse_side;
      ROLLICK_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) sums[v] = hn::MulAdd(factor, load(b + v * lanes), sums[v]);
    }
    with_finish(panel, [&](const auto& finish) ROLLICK_INLINE_LAMBDA {
      ROLLICK_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) finish(sums[v], row, v * lanes);
    });
  }
}

/// Does as many of the first columns as it can do faster than dense blocks would, and returns their number.
std::size_t skipping_zeros(const Product& product) {
  const bool contiguous = product.b.stride == sparse_side;
  if (!product.a_is_sparse || (!contiguous && product.c.rows < rows_worth_packing)) return 0;
  const std::size_t columns = product.c.columns / sparse_side * sparse_side;
  HWY_ALIGN float packed[sparse_side * sparse_side];
  for (std::size_t k = 0; k < product.b.rows; k += sparse_side) {
    for (std::size_t column = 0; column < columns; column += sparse_side) {
      Panel panel = panel_of(product, {k, std::min(sparse_side, product.b.rows - k)}, {column, sparse_side});
      if (!contiguous) panel.b = pack(panel.b, packed);
      sparse_rows(panel);
    }
  }
  return columns;
}
#else
std::size_t skipping_zeros(const Product& /*product*/) { return 0; }
#endif

/// A block's rows of a stay in the first-level cache while all the slab's panels pass over them, so a needs no packing.
HWY_NOINLINE void one_slab(const Product& band, Range depths, std::size_t first_column) {
  HWY_ALIGN float packed[slab_depth * slab_columns];
  Panel panels[slab_columns / panel_columns];
  for (std::size_t i = 0; i < std::size(panels); ++i) {
    panels[i] = panel_of(band, depths, {first_column + i * panel_columns, panel_columns});
    panels[i].b = pack(panels[i].b, packed + i * slab_depth * panel_columns);
  }
  std::size_t row = 0;
  for (; row + 6 <= band.c.rows; row += 6) {
    for (const Panel& panel : panels) {
      // Rows of c lie too far apart for the processor to foresee the next block's.
      for (std::size_t next = row + 6; next < std::min(row + 12, band.c.rows); ++next) {
        for (std::size_t j = 0; j < panel_columns; j += cache_line / sizeof(float)) hwy::Prefetch(panel.c[next] + j);
      }
      blocks<6, block_vectors>(panel, {row, 6});
    }
  }
  for (const Panel& panel : panels) all_rows<block_vectors>(panel, row);
}

/// For an a too large to be read again for each panel. Does whole slabs from `first_column`, and returns where they
/// end.
HWY_NOINLINE std::size_t in_slabs(const Product& product, std::size_t first_column) {
  const std::size_t end = first_column + (product.c.columns - first_column) / slab_columns * slab_columns;
  for (std::size_t row = 0; row < product.c.rows; row += band_rows) {
    const Range rows{row, std::min(band_rows, product.c.rows - row)};
    Product band = product;
    band.a = product.a.row_range(rows);
    band.c = product.c.row_range(rows);
    if (!product.derivative_at.empty()) band.derivative_at = product.derivative_at.row_range(rows);
    for (std::size_t k = 0; k < product.b.rows; k += slab_depth) {
      for (std::size_t column = first_column; column < end; column += slab_columns) {
        one_slab(band, {k, std::min(slab_depth, product.b.rows - k)}, column);
      }
    }
  }
  return end;
}

/// What the next panel will read first: its part of a weight gradient, or else of the weights.
ConstMatrixView next_panel(const Product& product, std::size_t depth, std::size_t column) {
  if (column + panel_columns > padded(product.c.columns)) {
    if (product.transpose_a) return {};
    depth += panel_depth;
    column = 0;
  }
  if (product.transpose_a) return product.c.column_range({column, panel_columns});
  if (depth >= product.b.rows) return {};
  return product.b.row_range({depth, std::min(panel_depth, product.b.rows - depth)})
      .column_range({column, panel_columns});
}

void in_panels(const Product& product) {
  const std::size_t depth = product.b.rows;
  if (depth > 0 && depth <= shallow_depth && !product.accumulate) {
    static constexpr void (*by_depth[shallow_depth])(const Panel&) = {shallow<1>, shallow<2>, shallow<3>, shallow<4>};
    return by_depth[depth - 1](panel_of(product, {0, depth}, {0, product.c.columns}));
  }
  const std::size_t vectors = (product.c.columns + lanes - 1) / lanes;
  std::size_t columns_done = skipping_zeros(product);
  if (product.c.rows >= rows_worth_slabs && depth >= slab_depth && !product.transpose_a) {
    columns_done = in_slabs(product, columns_done);
  }
  // One tile's forward pass does not repay copying a b that is only twice as wide as a panel.
  const std::size_t widest_unpacked = product.bias != nullptr && product.c.rows <= 64 ? 2 * panel_columns : 0;
  const bool packed = product.b.stride > std::max<std::size_t>(64, widest_unpacked) &&
                      product.c.rows >= rows_worth_packing && depth > 32;
  for (std::size_t k = 0; k < depth; k += panel_depth) {
    std::size_t width = product.c.rows <= few_rows ? 4 : block_vectors;
    for (std::size_t done = columns_done / lanes; done < vectors;) {
      while (width > vectors - done) width /= 2;
      const std::size_t taken = packed ? width : (vectors - done) & ~(width - 1);
      Panel panel = panel_of(product, {k, std::min(panel_depth, depth - k)}, {done * lanes, taken * lanes});
      if (packed) panel.ahead = next_panel(product, k, (done + taken) * lanes);
      packed ? in_packed_blocks(panel, width) : in_blocks(panel, width);
      done += taken;
    }
  }
}

void matmul(const Product& product) {
  if (!product.transpose_a || !product.derivative_at.empty() ||
      product.c.rows * product.c.stride <= floats_beyond_cache)
    return in_panels(product);
  for (std::size_t row = 0; row < product.c.rows; row += gradient_band_rows) {
    const Range rows{row, std::min(gradient_band_rows, product.c.rows - row)};
    Product band = product;
    band.a = product.a.column_range(rows);
    band.c = product.c.row_range(rows);
    in_panels(band);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(matmul);

void matmul(const Product& product) { HWY_DYNAMIC_DISPATCH(matmul)(product); }

}  // namespace rollick::kernels
#endif
