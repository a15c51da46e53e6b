#pragma once

// The instructions that multiply bf16 or int8 numbers, which Highway lacks. Each takes *words* of 32 bits that hold two
// bf16 or four int8 numbers, and adds the products of a word of a and a word of b to a float or an int32.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace rollick::kernels {

enum class LowPrecision { bf16, int8 };

/// A *line* has a word for each of 16 columns, or 16 words of a row.
inline constexpr std::size_t line_words = 16;
inline constexpr std::size_t dot_block_side = 32;

/// sums = a b. In int8, a is unsigned and b is signed.
struct DotBlock {
  const std::uint32_t* a;  ///< [dot_block_side, depth]. Only the first `rows` count, but all may be read.
  std::size_t a_stride;
  std::size_t rows;
  std::size_t depth;       ///< In words: a whole number of lines.
  const std::uint32_t* b;  ///< [2, depth] lines.
  void* sums;              ///< [dot_block_side, dot_block_side], aligned to a line.
  /// If not null, b is `b_depth` deep, and each line of a meets it from the depth that is listed here.
  const std::uint32_t* b_starts = nullptr;
  std::size_t b_depth = depth;

  std::size_t b_start(std::size_t k) const { return b_starts != nullptr ? b_starts[k / line_words] : k; }
};

/// A stride for rows of so many words. An odd number of lines fills all the cache's sets.
constexpr std::size_t spread_stride(std::size_t depth) { return (depth / line_words | 1) * line_words; }

/// The same in int8 for two rows and any number of columns, where reading b is all the cost.
struct DotRows {
  const std::uint32_t* a;  ///< [2, depth]
  std::size_t depth;
  const std::uint32_t* b;  ///< [lines, depth] lines.
  std::size_t lines;
  std::int32_t* sums;  ///< [lines, 2] lines, aligned.
};

/// One way to multiply blocks. `begin` and `end` go around each run of blocks on a thread.
struct DotUnit {
  std::string_view name;
  void (*multiply)(const DotBlock&);
  void (*multiply_rows)(const DotRows&) = nullptr;  ///< Always in int8.
  void (*begin)() = nullptr;
  void (*end)() = nullptr;

  bool is_scalar() const { return name == "scalar"; }
};

/// Those of this machine, best first. The last is "scalar", which states what the others mean, and is only for tests.
const std::vector<DotUnit>& dot_units(LowPrecision precision);

/// The one in use: the best, unless `use_dot_unit` has chosen another.
const DotUnit& dot_unit(LowPrecision precision);
inline bool has_instructions(LowPrecision precision) { return !dot_unit(precision).is_scalar(); }

/// The one for DotRows. Unlike the others, this does not claim AMX, which a program that embeds a policy may not want.
const DotUnit& dot_unit_for_rows();

/// Takes an index into `dot_units`. No kernel may be running.
void use_dot_unit(LowPrecision precision, std::size_t index);

}  // namespace rollick::kernels
