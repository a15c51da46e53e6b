#pragma once

#include <string>
#include <vector>

#include "domains/proofs/logic/facts.h"
#include "domains/proofs/logic/graph_files.h"
#include "domains/proofs/logic/vocabulary.h"

namespace rollick::logic {

/// Facts and rules. Relations are numbered in the order of their names, so that no policy depends on a file's order.
struct Graph {
  /// Throws InputError.
  explicit Graph(const GraphTexts& texts);

  std::span<const std::uint32_t> rules_for(Relation relation) const { return by_head[number_of(relation)]; }

  /// The relations and the rules, as a file of rules. It is all that a policy depends on.
  std::string program() const;

  /// A hash of all the facts and rules.
  std::uint64_t fingerprint() const;

  bool has_many_rules() const { return rules.size() > 200; }

  /// Whether an entity has so few facts, on average, that long paths are few and informative.
  bool is_sparse() const { return train.all().size() <= 4 * names.entities.size(); }

  /// Replaces the rules.
  void set_rules(std::vector<Rule> others);

  /// The height to which a search goes by default. Mined rules are too many to chain, and are chains already.
  int usual_height() const { return has_many_rules() ? 1 : 3; }

  Vocabulary names;
  Facts train;  ///< Proofs use only these facts.
  std::vector<Atom> valid;
  std::vector<Atom> test;
  Facts known;  ///< The train, valid and test facts.
  std::vector<Rule> rules;
  std::vector<Rule> priors;  ///< The rules with no body. They prove nothing, but count in a ranking.
  std::vector<std::vector<std::uint32_t>> by_head;
};

}  // namespace rollick::logic
