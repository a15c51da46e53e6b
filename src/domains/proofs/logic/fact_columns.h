#pragma once

// Which column of a table of facts is which. docs/graph-files.md gives the rules.

#include "domains/proofs/logic/column_names.h"
#include "domains/proofs/logic/fact_table.h"

namespace rollick::logic {

/// What is known before a file is read.
struct ColumnHints {
  Columns given{};                     ///< By the user.
  Columns earlier{};                   ///< Of the training file.
  const Symbols* relations = nullptr;  ///< Of the training file.
  bool infers = true;                  ///< If false, the data is not consulted, and only the plainest headers count.
};

struct TableLayout {
  Columns columns;
  bool has_header = false;
};

/// Gives a notice of any reading but the usual one. Throws InputError if the reading is in doubt.
TableLayout layout_of(const FactTable& table, const ColumnHints& hints);

}  // namespace rollick::logic
