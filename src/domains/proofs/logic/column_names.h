#pragma once

// The words that name the columns of a table of facts, in env.columns and in a header.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "domains/proofs/logic/syntax.h"

namespace rollick::logic {

enum class Column { head, relation, tail, label, skip };
using Columns = std::vector<Column>;

inline const Columns usual_columns{Column::head, Column::relation, Column::tail};

std::string columns_text(const Columns& columns);

/// From the words of env.columns. Throws InputError.
Columns parse_columns(const std::vector<std::string>& words);

/// Where that column is; past the end if there is none.
std::size_t place_of(const Columns& columns, Column wanted);

/// Whether a label says that its row is a fact. Nothing if the text is no label.
std::optional<bool> truth_of(std::string_view label);

/// The columns, if these fields are a header that names a head, a relation and a tail.
std::optional<Columns> columns_of_header(std::span<const Name> fields);

/// Each of the head, the relation and the tail that a header's words name beyond doubt. The others are `skip`.
Columns named_columns(std::span<const std::string_view> words);
std::size_t named_count(const Columns& columns);

bool names_label(std::string_view word);

/// Whether version 1 knew it in a header.
bool is_plain_header_word(std::string_view word);

}  // namespace rollick::logic
