#pragma once

#include <vector>

#include "domains/proofs/logic/syntax.h"
#include "domains/proofs/logic/vocabulary.h"

namespace rollick::logic {

/// Triples or atoms, as the first line has them. Throws InputError with the file, the line and the cause.
std::vector<Atom> read_facts(const Source& source, Vocabulary& names);

/// The same, but each line may have a form of its own, a '?' is a variable, and every other name must be known.
std::vector<Atom> read_queries(const Source& source, const Vocabulary& names);

}  // namespace rollick::logic
