#pragma once

#include "core/items.h"
#include "domains/proofs/logic/resolver.h"
#include "rollick/spaces.h"

namespace rollick {

/// What a policy sees of a derivation. No token names an entity, so a policy carries over to entities that it has never
/// met. docs/proof-env.md lists the tokens; policy files depend on their numbers.
class GoalView {
 public:
  GoalView(const logic::Graph& graph, std::size_t max_depth);

  /// The observation is the share of the depth that is spent. The actions are the items, so their space says nothing.
  static EnvSpec spaces();
  std::size_t tokens() const { return tokens_; }

  /// Writes a row for each derivation, which `resolver` has just expanded. Its first item is giving up, and stands for
  /// the derivation itself. The others are its successors.
  void write(std::span<const logic::Derivation> batch, const logic::Resolver& resolver, MatrixView observations,
             ItemLists& items) const;

 private:
  std::size_t grade_for(const logic::Atom& goal, const logic::Atom& hidden) const;
  std::size_t solutions_of(std::span<const logic::Atom> goals, const logic::Atom& hidden) const;
  std::size_t count_solutions(std::span<const logic::Atom> goals, const logic::Atom& hidden, int& budget) const;

  /// Returns whether each goal has a fact.
  bool add_goals(std::span<const logic::Atom> goals, const logic::Atom& hidden, ItemLists& items) const;

  const logic::Graph& graph_;
  std::size_t max_depth_;
  std::size_t clauses_;
  std::size_t clause_tokens_;  ///< This and the next two are where a kind of token starts.
  std::size_t query_tokens_;
  std::size_t opening_tokens_;
  std::size_t tokens_;
};

}  // namespace rollick
