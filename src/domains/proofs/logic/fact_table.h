#pragma once

#include <vector>

#include "domains/proofs/logic/fact_lines.h"
#include "domains/proofs/logic/symbols.h"

namespace rollick::logic {

/// A file of facts as rows of names, before anything is known about its columns. It may start with a header.
struct FactTable {
  /// Without `keeps_marked`, every line that starts with '#' or '%' is a comment. Throws InputError.
  FactTable(const Source& source, bool keeps_marked);

  std::size_t rows() const { return lines.size(); }
  std::size_t width() const { return shape.fields; }
  std::span<const std::int32_t> row(std::size_t index) const { return {&cells[index * width()], width()}; }
  std::string_view text(std::size_t index, std::size_t column) const { return names.name(row(index)[column]); }
  std::string place(std::size_t index) const { return file + ":" + std::to_string(lines[index]); }

  /// How many cells have each name.
  std::vector<std::uint32_t> name_counts() const;

  std::string file;
  LineShape shape;
  Symbols names;
  std::vector<std::int32_t> cells;  ///< [rows, width], as numbers in `names`.
  std::vector<std::size_t> lines;   ///< [rows]
};

}  // namespace rollick::logic
