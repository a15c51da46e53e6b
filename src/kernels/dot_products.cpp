#include "kernels/dot_products.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/compiler.h"
#include "core/os/hardware.h"

#if ROLLICK_X86
#include <immintrin.h>
#endif

namespace rollick::kernels {
namespace {

float bf16_dot(std::uint32_t a, std::uint32_t b) {
  return std::bit_cast<float>(a << 16) * std::bit_cast<float>(b << 16) +
         std::bit_cast<float>(a & 0xffff0000) * std::bit_cast<float>(b & 0xffff0000);
}

std::int32_t int8_dot(std::uint32_t a, std::uint32_t b) {
  std::int32_t sum = 0;
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<std::uint8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  return sum;
}

template <typename Sum, Sum (*dot)(std::uint32_t, std::uint32_t)>
void scalar_block(const DotBlock& block) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    for (std::size_t column = 0; column < dot_block_side; ++column) {
      const std::uint32_t* b = block.b + column / line_words * block.b_depth * line_words + column % line_words;
      Sum sum = 0;
      for (std::size_t k = 0; k < block.depth; ++k)
        sum += dot(block.a[row * block.a_stride + k],
                   b[(block.b_start(k - k % line_words) + k % line_words) * line_words]);
      static_cast<Sum*>(block.sums)[row * dot_block_side + column] = sum;
    }
  }
}

void scalar_rows(const DotRows& rows) {
  for (std::size_t i = 0; i < 2 * rows.lines * line_words; ++i) {
    const std::uint32_t* a = rows.a + i / line_words % 2 * rows.depth;
    const std::uint32_t* b = rows.b + i / (2 * line_words) * rows.depth * line_words + i % line_words;
    rows.sums[i] = 0;
    for (std::size_t k = 0; k < rows.depth; ++k) rows.sums[i] += int8_dot(a[k], b[k * line_words]);
  }
}

#if ROLLICK_X86
// NOLINTBEGIN(portability-simd-intrinsics, bugprone-macro-parentheses)

/// The loops of a block for one instruction, `add(sum, a, b)`. It is a macro because a template cannot take the
/// instruction set that it is compiled for. It holds `held_rows` whole rows of sums in registers.
#define ROLLICK_DOT_BLOCK(name, features, Words, held_rows, splat, add)                                            \
  ROLLICK_TARGET(features) void name(const DotBlock& block) {                                                      \
    constexpr std::size_t in_line = line_words * sizeof(std::uint32_t) / sizeof(Words);                            \
    for (std::size_t row = 0; row < block.rows; row += (held_rows)) {                                              \
      Words sums[(held_rows)*2 * in_line] = {};                                                                    \
      for (std::size_t first = 0; first < block.depth; first += line_words) {                                      \
        const std::uint32_t* a = block.a + row * block.a_stride + first;                                           \
        const Words* b = reinterpret_cast<const Words*>(block.b) + block.b_start(first) * in_line;                 \
        for (std::size_t k = 0; k < line_words; ++k) {                                                             \
          ROLLICK_UNROLL_BY(16) for (std::size_t i = 0; i < std::size(sums); ++i) {                                \
            const auto word = static_cast<int>(a[i / (2 * in_line) * block.a_stride + k]);                         \
            sums[i] = add(sums[i], splat(word), b[(i / in_line % 2 * block.b_depth + k) * in_line + i % in_line]); \
          }                                                                                                        \
        }                                                                                                          \
      }                                                                                                            \
      ROLLICK_UNROLL_BY(16) for (std::size_t i = 0; i < std::size(sums); ++i) {                                    \
        static_cast<Words*>(block.sums)[row * 2 * in_line + i] = sums[i];                                          \
      }                                                                                                            \
    }                                                                                                              \
  }

ROLLICK_TARGET("avx512f,avx512bf16") inline __m512i add_bf16_pairs(__m512i sum, __m512i a, __m512i b) {
  return _mm512_castps_si512(_mm512_dpbf16_ps(_mm512_castsi512_ps(sum), __m512bh(a), __m512bh(b)));
}

ROLLICK_DOT_BLOCK(avx512_bf16_block, "avx512f,avx512bf16", __m512i, 8, _mm512_set1_epi32, add_bf16_pairs)
ROLLICK_DOT_BLOCK(avx512_vnni_block, "avx512f,avx512vnni", __m512i, 8, _mm512_set1_epi32, _mm512_dpbusd_epi32)
ROLLICK_DOT_BLOCK(avx_vnni_block, "avx2,avxvnni", __m256i, 2, _mm256_set1_epi32, _mm256_dpbusd_avx_epi32)
#undef ROLLICK_DOT_BLOCK

/// The same for DotRows. It holds the sums of `held_lines` lines of columns in registers, and fills up the last
/// few with sums that it drops.
#define ROLLICK_DOT_ROWS(name, features, Words, held_lines, splat, add)                                       \
  ROLLICK_TARGET(features) void name(const DotRows& rows) {                                                   \
    constexpr std::size_t in_line = line_words * sizeof(std::uint32_t) / sizeof(Words);                       \
    for (std::size_t first = 0; first < rows.lines; first += (held_lines)) {                                  \
      const std::size_t count = std::min<std::size_t>(held_lines, rows.lines - first);                        \
      const Words* b[(held_lines)];                                                                           \
      for (std::size_t i = 0; i < std::size(b); ++i)                                                          \
        b[i] = reinterpret_cast<const Words*>(rows.b) + (first + (i < count ? i : 0)) * rows.depth * in_line; \
      Words sums[(held_lines)*2 * in_line] = {};                                                              \
      for (std::size_t k = 0; k < rows.depth; ++k) {                                                          \
        ROLLICK_UNROLL_BY(16) for (std::size_t i = 0; i < std::size(sums); ++i) {                             \
          sums[i] = add(sums[i], splat(static_cast<int>(rows.a[i / in_line % 2 * rows.depth + k])),           \
                        b[i / (2 * in_line)][k * in_line + i % in_line]);                                     \
        }                                                                                                     \
      }                                                                                                       \
      ROLLICK_UNROLL_BY(16) for (std::size_t i = 0; i < std::size(sums); ++i) {                               \
        if (i < count * 2 * in_line) reinterpret_cast<Words*>(rows.sums)[first * 2 * in_line + i] = sums[i];  \
      }                                                                                                       \
    }                                                                                                         \
  }

ROLLICK_DOT_ROWS(avx512_vnni_rows, "avx512f,avx512vnni", __m512i, 8, _mm512_set1_epi32, _mm512_dpbusd_epi32)
ROLLICK_DOT_ROWS(avx_vnni_rows, "avx2,avxvnni", __m256i, 2, _mm256_set1_epi32, _mm256_dpbusd_avx_epi32)
#undef ROLLICK_DOT_ROWS

#ifdef __linux__  // Only there does rollick ask the system for AMX.
// Another library on this thread may shape the tiles otherwise, so each product shapes them anew.
ROLLICK_TARGET("amx-tile") void begin_amx() {
  struct alignas(64) Shapes {
    std::array<std::uint8_t, 16> palette{1};
    std::array<std::uint16_t, 16> row_bytes{64, 64, 64, 64, 64, 64, 64, 64};
    std::array<std::uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
  };
  static constexpr Shapes shapes;
  _tile_loadconfig(&shapes);
}

ROLLICK_TARGET("amx-tile") void end_amx() { _tile_release(); }

/// Tiles 0 to 3 hold the sums, 4 and 5 hold a, and 6 and 7 hold b.
template <LowPrecision precision>
ROLLICK_TARGET("amx-tile,amx-bf16,amx-int8")
void amx_block(const DotBlock& block) {
  constexpr std::ptrdiff_t line_bytes = 64;
  constexpr bool is_bf16 = precision == LowPrecision::bf16;
  const auto a_bytes = static_cast<std::ptrdiff_t>(block.a_stride * sizeof(std::uint32_t));
  const bool is_tall = block.rows > line_words;
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
#define ROLLICK_ADD_TILES(sums, a, b) \
  if constexpr (is_bf16) {            \
    _tile_dpbf16ps(sums, a, b);       \
  } else {                            \
    _tile_dpbusd(sums, a, b);         \
  }
  for (std::size_t k = 0; k < block.depth; k += line_words) {
    _tile_loadd(4, block.a + k, a_bytes);
    const std::uint32_t* b = block.b + block.b_start(k) * line_words;
    _tile_stream_loadd(6, b, line_bytes);
    ROLLICK_ADD_TILES(0, 4, 6)
    _tile_stream_loadd(7, b + block.b_depth * line_words, line_bytes);
    ROLLICK_ADD_TILES(1, 4, 7)
    if (!is_tall) continue;
    _tile_loadd(5, block.a + line_words * block.a_stride + k, a_bytes);
    ROLLICK_ADD_TILES(2, 5, 6)
    ROLLICK_ADD_TILES(3, 5, 7)
  }
#undef ROLLICK_ADD_TILES
  auto* sums = static_cast<std::uint32_t*>(block.sums);
  _tile_stored(0, sums, 2 * line_bytes);
  _tile_stored(1, sums + line_words, 2 * line_bytes);
  if (!is_tall) return;
  _tile_stored(2, sums + line_words * dot_block_side, 2 * line_bytes);
  _tile_stored(3, sums + line_words * dot_block_side + line_words, 2 * line_bytes);
}
#endif

// NOLINTEND(portability-simd-intrinsics, bugprone-macro-parentheses)
#endif

std::vector<DotUnit> find_units(LowPrecision precision, [[maybe_unused]] bool with_amx) {
  const bool is_bf16 = precision == LowPrecision::bf16;
  std::vector<DotUnit> units;
#if ROLLICK_X86
  const DotInstructions& has = dot_instructions();
#ifdef __linux__
  if (with_amx && has.amx && has.avx512_vnni && claim_amx())
    units.push_back({"AMX", is_bf16 ? amx_block<LowPrecision::bf16> : amx_block<LowPrecision::int8>, avx512_vnni_rows,
                     begin_amx, end_amx});
#endif
  if (has.avx512_bf16 && is_bf16) units.push_back({"AVX-512 BF16", avx512_bf16_block});
  if (has.avx512_vnni && !is_bf16) units.push_back({"AVX-512 VNNI", avx512_vnni_block, avx512_vnni_rows});
  if (has.avx_vnni && !is_bf16) units.push_back({"AVX-VNNI", avx_vnni_block, avx_vnni_rows});
#endif
  units.push_back(
      {"scalar", is_bf16 ? scalar_block<float, bf16_dot> : scalar_block<std::int32_t, int8_dot>, scalar_rows});
  return units;
}

std::array<std::size_t, 2> chosen_units{};

}  // namespace

const std::vector<DotUnit>& dot_units(LowPrecision precision) {
  static const std::array units{find_units(LowPrecision::bf16, true), find_units(LowPrecision::int8, true)};
  return units[static_cast<std::size_t>(precision)];
}

const DotUnit& dot_unit(LowPrecision precision) {
  return dot_units(precision)[chosen_units[static_cast<std::size_t>(precision)]];
}

const DotUnit& dot_unit_for_rows() {
  static const DotUnit best = find_units(LowPrecision::int8, false)[0];
  return chosen_units[static_cast<std::size_t>(LowPrecision::int8)] == 0 ? best : dot_unit(LowPrecision::int8);
}

void use_dot_unit(LowPrecision precision, std::size_t index) {
  chosen_units[static_cast<std::size_t>(precision)] = index;
}

}  // namespace rollick::kernels
