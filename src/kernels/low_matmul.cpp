#include "kernels/low_matmul.h"

#include <algorithm>
#include <type_traits>

#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/low_matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

constexpr float least_magnitude = 1e-30F;  // So that the scale of zeros is finite.

constexpr std::size_t words_for(std::size_t numbers, LowPrecision precision) {
  const std::size_t in_word = precision == LowPrecision::bf16 ? 2 : 4;
  return round_up(numbers, in_word * line_words) / in_word;
}

/// The sum of this and a small number has that number, rounded, in its last bits.
constexpr float rounder = 0x1.8p23F;

/// Takes the last byte of each `part(i)`.
template <typename Part>
HWY_INLINE Words int8_words(const Part& part) {
  const auto bits = [&](std::size_t i) ROLLICK_INLINE_LAMBDA { return hn::BitCast(word_tag, part(i)); };
  const Words lower = hn::OrAnd(hn::ShiftLeft<8>(bits(1)), bits(0), hn::Set(word_tag, 0xff));
  const Words upper = hn::OrAnd(hn::ShiftLeft<8>(bits(3)), bits(2), hn::Set(word_tag, 0xff));
  return hn::OrAnd(hn::ShiftLeft<16>(upper), lower, hn::Set(word_tag, 0xffff));
}

/// The depth of the first number of a word.
HWY_INLINE std::size_t first_depth(std::size_t word, std::size_t in_word) {
  return word / line_words * line_words * in_word + word % line_words;
}

/// Packs pairs of rows. The words of 16 columns lie `row_step` apart, and the next 16 columns `line_step` further on.
void pack_bf16_columns(ConstMatrixView from, std::uint32_t* to, std::size_t row_step, std::size_t line_step) {
  const std::size_t depth = words_for(from.rows, LowPrecision::bf16);
  for (std::size_t word = 0; word < depth; ++word) {
    const std::size_t first = first_depth(word, 2);
    for (std::size_t column = 0; column < from.columns; column += lanes) {
      const Words words = bf16_words([&](std::size_t i) ROLLICK_INLINE_LAMBDA {
        return first + i * line_words < from.rows ? load(from[first + i * line_words] + column) : zero();
      });
      hn::StoreU(words, word_tag, to + column / line_words * line_step + word * row_step + column % line_words);
    }
  }
}

void pack_int8_columns(ConstMatrixView from, LowMatrix& packed) {
  packed.scales.resize(padded(from.columns));
  packed.sums.resize(padded(from.columns));
  for (std::size_t column = 0; column < from.columns; column += lanes) {
    Vector largest = splat(least_magnitude);
    for (std::size_t row = 0; row < from.rows; ++row) largest = hn::Max(largest, hn::Abs(load(from[row] + column)));
    const Vector factor = splat(127) / largest;
    Vector sum = zero();
    std::uint32_t* to = &packed.words[column / line_words * packed.depth * line_words + column % line_words];
    for (std::size_t word = 0; word < packed.depth; ++word) {
      const Words words = int8_words([&](std::size_t i) ROLLICK_INLINE_LAMBDA {
        const std::size_t row = first_depth(word, 4) + i * line_words;
        const Vector shifted = hn::MulAdd(row < from.rows ? load(from[row] + column) : zero(), factor, splat(rounder));
        sum += shifted - splat(rounder);
        return shifted;
      });
      hn::StoreU(words, word_tag, to + word * line_words);
    }
    store(largest / splat(127), &packed.scales[column]);
    store(sum, &packed.sums[column]);
  }
}

void pack_low(ConstMatrixView b, LowPrecision precision, LowMatrix& packed) {
  packed.precision = precision;
  packed.rows = b.rows;
  packed.depth = words_for(b.rows, precision);
  const std::size_t size = round_up(b.columns, dot_block_side) * packed.depth;
  if (packed.words.size() < size) packed.words.resize(size);
  if (precision == LowPrecision::int8) return pack_int8_columns(b, packed);
  pack_bf16_columns(b, packed.words.data(), line_words, packed.depth * line_words);
}

/// A row's numbers from `first` on, with zeros past its end.
HWY_INLINE Vector load_or_zeros(std::span<const float> row, std::size_t first) {
  return first < row.size() ? first_lanes(load(row.data() + first), row.size() - first) : zero();
}

/// Calls `pack(part)` for each vector of words of a row.
template <std::size_t in_word, typename Pack>
HWY_INLINE void pack_row(std::span<const float> row, std::size_t depth, std::uint32_t* to, const Pack& pack) {
  const std::size_t whole = row.size() / (in_word * line_words) * line_words;
  for (std::size_t word = 0; word < whole; word += lanes) {
    const float* from = row.data() + first_depth(word, in_word);
    hn::StoreU(pack([=](std::size_t i) ROLLICK_INLINE_LAMBDA { return load(from + i * line_words); }), word_tag,
               to + word);
  }
  for (std::size_t word = whole; word < depth; word += lanes) {
    const auto part = [=](std::size_t i) ROLLICK_INLINE_LAMBDA {
      return load_or_zeros(row, first_depth(word, in_word) + i * line_words);
    };
    hn::StoreU(pack(part), word_tag, to + word);
  }
}

/// A number of a is `scale` times its byte less `zero_point`.
struct RowScale {
  float scale;
  float zero_point;
};

HWY_INLINE RowScale scale_of(std::span<const float> row) {
  Vector largest = splat(least_magnitude);
  Vector least = zero();
  const auto take = [&](Vector numbers) ROLLICK_INLINE_LAMBDA {
    largest = hn::Max(largest, numbers);
    least = hn::Min(least, numbers);
  };
  std::size_t first = 0;
  for (; first + 4 * lanes <= row.size(); first += 4 * lanes) {
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < 4; ++i) take(load(row.data() + first + i * lanes));
  }
  for (; first < row.size(); first += lanes) take(load_or_zeros(row, first));
  const float magnitude = hn::GetLane(hn::MaxOfLanes(tag, hn::Max(largest, hn::Neg(least))));
  return {magnitude, hn::AllFalse(tag, least < zero()) ? 0.0F : 128.0F};
}

/// The scales come first, in a loop of their own, so that one row does not wait for another.
void pack_int8_rows(ConstMatrixView a, const DotBlock& block, std::uint32_t* to, RowScale* scales) {
  for (std::size_t row = 0; row < a.rows; ++row) scales[row] = scale_of(a.row(row));
  for (std::size_t row = 0; row < a.rows; ++row) {
    const float levels = scales[row].zero_point == 0 ? 255 : 127;
    const Vector factor = splat(levels / scales[row].scale);
    const Vector shift = splat(rounder + scales[row].zero_point);
    scales[row].scale /= levels;
    pack_row<4>(a.row(row), block.depth, to + row * block.a_stride, [=](const auto& part) ROLLICK_INLINE_LAMBDA {
      return int8_words([&](std::size_t i) ROLLICK_INLINE_LAMBDA { return hn::MulAdd(part(i), factor, shift); });
    });
  }
}

/// Stores a block of c. `sum(row, column)` gives a vector of it, counted from the block's corner.
template <typename Sum>
HWY_INLINE void finish_block(const Product& product, Range rows, Range columns, const Sum& sum) {
  const MatrixView c = product.c.row_range(rows).column_range(columns);
  const ConstMatrixView start =
      product.accumulate ? c : ConstMatrixView{product.bias != nullptr ? product.bias + columns.first : nullptr};
  const auto with = [&](const auto& finish) ROLLICK_INLINE_LAMBDA {
    for (std::size_t column = 0; column < c.columns; column += lanes) {
      ROLLICK_UNROLL_4
      for (std::size_t row = 0; row < c.rows; ++row) {
        const Vector own = sum(row, column);
        store(finish(start.data != nullptr ? own + load(start[row] + column) : own, row, column), c[row] + column);
      }
    }
  };
  const auto with_activation = [&](auto activation) ROLLICK_INLINE_LAMBDA {
    if (product.derivative_at.empty() || activation == Activation::none)
      return with([=](Vector value, std::size_t, std::size_t)
                      ROLLICK_INLINE_LAMBDA { return activated(activation, value); });
    const ConstMatrixView at = product.derivative_at.row_range(rows).column_range(columns);
    with([=](Vector value, std::size_t row, std::size_t column)
             ROLLICK_INLINE_LAMBDA { return times_derivative(activation, value, load(at[row] + column)); });
  };
  if (product.activation == Activation::tanh)
    return with_activation(std::integral_constant<Activation, Activation::tanh>());
  if (product.activation == Activation::relu)
    return with_activation(std::integral_constant<Activation, Activation::relu>());
  with_activation(std::integral_constant<Activation, Activation::none>());
}

HWY_NOINLINE void finish_bf16(const Product& product, Range rows, Range columns, const float* sums) {
  finish_block(product, rows, columns, [=](std::size_t row, std::size_t column) ROLLICK_INLINE_LAMBDA {
    return load(sums + row * dot_block_side + column);
  });
}

HWY_NOINLINE void finish_int8(const Product& product, Range rows, Range columns, const std::int32_t* sums,
                              const RowScale* scales, const LowMatrix& b) {
  HWY_ALIGN float column_scales[dot_block_side];
  HWY_ALIGN float column_sums[dot_block_side];
  for (std::size_t column = 0; column < columns.count; column += lanes) {
    store(load(&b.scales[columns.first + column]), column_scales + column);
    store(load(&b.sums[columns.first + column]), column_sums + column);
  }
  finish_block(product, rows, columns, [&](std::size_t row, std::size_t column) ROLLICK_INLINE_LAMBDA {
    const Vector sum = hn::ConvertTo(tag, hn::LoadU(hn::RebindToSigned<Tag>(), sums + row * dot_block_side + column));
    return hn::NegMulAdd(splat(scales[row].zero_point), load(column_sums + column), sum) * splat(scales[row].scale) *
           load(column_scales + column);
  });
}

void low_matmul(const Product& product, const LowMatrix& b, Buffer<std::uint32_t>& scratch) {
  const bool is_bf16 = b.precision == LowPrecision::bf16;
  const std::size_t stride = spread_stride(b.depth);
  const std::size_t needed = dot_block_side * (stride + b.depth);
  if (scratch.size() < needed) scratch.resize(needed);
  std::uint32_t* const band = scratch.data();
  std::uint32_t* const columns_of_a = band + dot_block_side * stride;
  alignas(cache_line) std::uint32_t sums[dot_block_side * dot_block_side];
  RowScale scales[dot_block_side];
  const DotUnit& unit = dot_unit(b.precision);
  if (unit.begin != nullptr) unit.begin();
  for (std::size_t first = 0; first < product.c.rows; first += dot_block_side) {
    const Range rows{first, std::min(dot_block_side, product.c.rows - first)};
    DotBlock block{band, stride, rows.count, b.depth, nullptr, sums};
    if (product.transpose_a) {
      pack_bf16_columns(product.a.column_range(rows), columns_of_a, dot_block_side, line_words);
      kernels::transpose({reinterpret_cast<const float*>(columns_of_a), b.depth, rows.count, dot_block_side},
                         {reinterpret_cast<float*>(band), rows.count, b.depth, stride});
    } else if (is_bf16) {
      for (std::size_t row = 0; row < rows.count; ++row)
        pack_row<2>(product.a.row(first + row), b.depth, band + row * stride,
                    [](const auto& part) ROLLICK_INLINE_LAMBDA { return bf16_words(part); });
    } else {
      pack_int8_rows(product.a.row_range(rows), block, band, scales);
    }
    for (std::size_t column = 0; column < product.c.columns; column += dot_block_side) {
      const Range columns{column, std::min(dot_block_side, product.c.columns - column)};
      block.b = &b.words[column * b.depth];
      unit.multiply(block);
      is_bf16 ? finish_bf16(product, rows, columns, reinterpret_cast<const float*>(sums))
              : finish_int8(product, rows, columns, reinterpret_cast<const std::int32_t*>(sums), scales, b);
    }
  }
  if (unit.end != nullptr) unit.end();
}

// The low and the high byte of each number go through as two rows.
void multiply_row_by_int8(const Product& product, const LowMatrix& b, Buffer<std::uint32_t>& scratch) {
  const std::size_t lines = padded(product.c.columns) / line_words;
  const std::size_t needed = 2 * (b.depth + lines * line_words);
  if (scratch.size() < needed) scratch.resize(needed);
  const std::span<const float> row = product.a.row(0);
  const auto [magnitude, byte_zero_point] = scale_of(row);
  const float levels = byte_zero_point == 0 ? 65'535 : 32'767;
  const Vector factor = splat(levels / magnitude);
  const Vector shift = splat(rounder + 256 * byte_zero_point);
  for (const int bits : {0, 8}) {
    pack_row<4>(row, b.depth, &scratch[bits == 0 ? 0 : b.depth], [=](const auto& part) ROLLICK_INLINE_LAMBDA {
      return int8_words([&](std::size_t i) ROLLICK_INLINE_LAMBDA {
        return hn::ShiftRightSame(hn::BitCast(word_tag, hn::MulAdd(part(i), factor, shift)), bits);
      });
    });
  }
  auto* sums = reinterpret_cast<std::int32_t*>(&scratch[2 * b.depth]);
  dot_unit_for_rows().multiply_rows({scratch.data(), b.depth, b.words.data(), lines, sums});
  for (std::size_t column = 0; column < product.c.columns; column += lanes) {
    const std::int32_t* own = sums + column / line_words * 2 * line_words + column % line_words;
    const Vector low = hn::ConvertTo(tag, hn::LoadU(hn::RebindToSigned<Tag>(), own));
    const Vector high = hn::NegMulAdd(splat(byte_zero_point), load(&b.sums[column]),
                                      hn::ConvertTo(tag, hn::LoadU(hn::RebindToSigned<Tag>(), own + line_words)));
    const Vector sum = hn::MulAdd(high, splat(256), low) * splat(magnitude / levels);
    store(activated(product.activation, hn::MulAdd(sum, load(&b.scales[column]), load(product.bias + column))),
          product.c[0] + column);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(pack_low);
HWY_EXPORT(low_matmul);
HWY_EXPORT(multiply_row_by_int8);

void pack_low(ConstMatrixView b, LowPrecision precision, LowMatrix& packed) {
  HWY_DYNAMIC_DISPATCH(pack_low)(b, precision, packed);
}

void low_matmul(const Product& product, const LowMatrix& b, Buffer<std::uint32_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(low_matmul)(product, b, scratch);
}

void multiply_row_by_int8(const Product& product, const LowMatrix& b, Buffer<std::uint32_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_row_by_int8)(product, b, scratch);
}

}  // namespace rollick::kernels
#endif
