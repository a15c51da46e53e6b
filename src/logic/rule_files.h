#pragma once

#include <vector>

#include "logic/syntax.h"
#include "logic/vocabulary.h"

namespace rollick::logic {

/// Prolog clauses, `id:weight:body -> head` lines or AnyBURL's lines. A rule that repeats an earlier one is left out.
/// Throws InputError with the file, the line and the cause.
std::vector<Rule> read_rules(const Source& source, Vocabulary& names);

/// In AnyBURL's form. Each rule has its counts.
std::string counted_rules_text(const std::vector<Rule>& rules, const Vocabulary& names);

}  // namespace rollick::logic
