#pragma once

#include <vector>

#include "domains/proofs/logic/fact_columns.h"
#include "domains/proofs/logic/vocabulary.h"

namespace rollick::logic {

/// Reads the files of one graph, the training facts first. Throws InputError with the file, the line and the cause.
class FactReader {
 public:
  /// `columns` and `infers` are env.columns and env.infer_layout. `names` outlives it.
  FactReader(Vocabulary& names, const std::vector<std::string>& columns, bool infers)
      : names_(names), hints_{.given = parse_columns(columns), .infers = infers} {}

  std::vector<Atom> read(const Source& source);

 private:
  Vocabulary& names_;
  ColumnHints hints_;
};

/// Facts in which a '?' is a variable, and every other name must be known. Each line may have a form of its own.
std::vector<Atom> read_queries(const Source& source, const Vocabulary& names);

}  // namespace rollick::logic
