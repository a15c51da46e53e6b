#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domains/proofs/logic/symbols.h"
#include "domains/proofs/logic/terms.h"

namespace rollick::logic {

/// Counts the pairs of entities that a rule's body joins, and those among them for which its head is a fact.
struct RuleCounts {
  std::uint64_t predicted = 0;
  std::uint64_t support = 0;

  double confidence() const {
    return predicted == 0 ? 0 : static_cast<double>(support) / static_cast<double>(predicted);
  }

  /// The same, but lower for a rule that has seldom applied. It is never 0, so any proof is better than none.
  double smoothed_confidence() const {
    return (static_cast<double>(support) + 0.01) / (static_cast<double>(predicted) + 5);
  }
};

/// Its variables start at `first_rule_variable`, and each one in the head is in the body too.
struct Rule {
  Atom head{};
  std::vector<Atom> body{};
  std::optional<RuleCounts> counts{};  ///< If its file gave them.
};

/// The names of a graph.
struct Vocabulary {
  /// A variable is written as '?'.
  std::string text(const Atom& atom) const;

  /// As a Prolog clause, less the full stop; or with another sign between head and body.
  std::string text(const Rule& rule, const char* sign = ":-") const;

  Symbols entities;
  Symbols relations;
};

}  // namespace rollick::logic
