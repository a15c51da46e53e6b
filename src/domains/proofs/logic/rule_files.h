#pragma once

#include <vector>

#include "domains/proofs/logic/syntax.h"
#include "domains/proofs/logic/vocabulary.h"

namespace rollick::logic {

/// In any form that a RuleParser reads. A rule that repeats an earlier one is left out.
/// Throws InputError with the file, the line and the cause.
std::vector<Rule> read_rules(const Source& source, Vocabulary& names);

/// The first line of a file of mined rules, which tells it from a hand-written file.
inline constexpr std::string_view mined_rules_mark = "# Mined by rollick: predictions, right ones, confidence, rule.";

/// `mined_rules_mark`, then the rules in AnyBURL's form, each with its counts.
std::string counted_rules_text(const std::vector<Rule>& rules, const Vocabulary& names);

}  // namespace rollick::logic
