#pragma once

// One line of a file of facts or queries, as its fields.

#include <span>
#include <vector>

#include "domains/proofs/logic/syntax.h"

namespace rollick::logic {

/// Where several forms fit a file equally well, the first of them is taken.
enum class FactForm { n_triples, tabs, atom, commas, semicolons, bars, spaces };

struct LineShape {
  FactForm form = FactForm::tabs;
  std::size_t fields = 3;
};

/// The form that splits the most of these lines into one number of fields, which is at least 3.
LineShape line_shape(std::span<const std::string_view> lines);

/// An atom gives its head, relation and tail. Throws InputError with a cause, but no place.
void split_fact(std::string_view line, FactForm form, std::vector<Name>& fields);

/// What is wrong with a line that has `found` fields.
std::string wrong_field_count(const LineShape& shape, std::size_t found);

/// A spreadsheet's empty row, or the rule under a table's header.
bool is_empty_row(std::string_view line);

/// Whether it starts with '#' or '%'. It is a comment, unless that is the start of a name.
inline bool has_comment_mark(std::string_view text) { return text.starts_with('#') || text.starts_with('%'); }

}  // namespace rollick::logic
