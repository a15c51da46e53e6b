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

/// A rule that holds of nearly every entity predicts much that other rules predict better, so it counts for less.
inline constexpr double loose_weight = 0.1;
inline constexpr double prior_weight = 0.01;

/// Its variables start at `first_rule_variable`, and each one in the head is in the body too. The exception is a
/// *prior*, which has no body and one constant in its head.
struct Rule {
  /// Whether its head has one variable, and its body is one atom with that and another variable.
  bool is_loose() const {
    return (head.constants() == 1 || head.terms[0] == head.terms[1]) && body.size() == 1 && body[0].constants() == 0 &&
           body[0].terms[0] != body[0].terms[1];
  }

  /// What it counts for in a ranking, by these counts or by its own.
  double weight(const RuleCounts& given) const {
    return given.smoothed_confidence() * (body.empty() ? prior_weight : (is_loose() ? loose_weight : 1));
  }
  double weight() const { return weight(counts.value_or(RuleCounts{})); }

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
