#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "logic/terms.h"

namespace rollick::logic {

/// A fact, as one of its entities sees it.
struct Edge {
  Relation relation;
  Term other;

  auto operator<=>(const Edge&) const = default;
};

/// A set of ground atoms, indexed by relation and by either argument. Every list is sorted.
class Facts {
 public:
  Facts() = default;
  Facts(std::span<const Atom> atoms, std::size_t entities, std::size_t relations);

  std::span<const Atom> all() const { return atoms_; }
  std::span<const Atom> of(Relation relation) const {
    return {atoms_.data() + relation_starts_[number_of(relation)],
            atoms_.data() + relation_starts_[number_of(relation) + 1]};
  }

  /// The facts that have `entity` on that side.
  std::span<const Edge> edges(Term entity, std::size_t side) const {
    const List* list = &lists_[2 * number_of(entity) + side];
    return {edges_.data() + list[0].start, edges_.data() + list[1].start};
  }

  /// Those of one relation.
  std::span<const Edge> edges(Term entity, std::size_t side, Relation relation) const {
    const std::uint32_t present = lists_[2 * number_of(entity) + side].relations;
    if ((present & bit_of(relation)) == 0) return {};
    const std::span<const Edge> every = edges(entity, side);
    if (every.size() > 16) return std::ranges::equal_range(every, relation, {}, &Edge::relation);
    std::size_t before = 0;
    std::size_t count = 0;
    for (const Edge& edge : every) {
      before += edge.relation < relation ? 1U : 0U;
      count += edge.relation == relation ? 1U : 0U;
    }
    return every.subspan(before, count);
  }

  bool contains(const Atom& atom) const {
    if ((lists_[2 * number_of(atom.terms[1]) + 1].relations & bit_of(atom.relation)) == 0) return false;
    return std::ranges::binary_search(edges(atom.terms[0], 0, atom.relation), atom.terms[1], {}, &Edge::other);
  }

  /// The facts of the atom's relation that have its constants.
  std::size_t count(const Atom& atom) const {
    if (atom.is_ground()) return contains(atom) ? 1 : 0;
    const std::size_t side = is_variable(atom.terms[0]) ? 1 : 0;
    return atom.constants() == 0 ? of(atom.relation).size() : edges(atom.terms[side], side, atom.relation).size();
  }

  /// Calls `visit(fact)` for each of those until it returns false. Returns whether it never did.
  template <typename Visit>
  bool for_each(const Atom& atom, const Visit& visit) const {
    if (atom.is_ground()) return !contains(atom) || visit(atom);
    if (atom.constants() == 0) return std::ranges::all_of(of(atom.relation), visit);
    const std::size_t side = is_variable(atom.terms[0]) ? 1 : 0;
    return std::ranges::all_of(edges(atom.terms[side], side, atom.relation),
                               [&](const Edge& edge) { return visit(atom.with(1 - side, edge.other)); });
  }

 private:
  /// One side of one entity.
  struct List {
    std::uint32_t start = 0;
    std::uint32_t relations = 0;  ///< Most look-ups find nothing, and these bits tell them so without the edges.
  };

  static std::uint32_t bit_of(Relation relation) { return 1U << (relation & 31); }

  std::vector<Atom> atoms_;
  std::vector<std::size_t> relation_starts_;
  std::vector<List> lists_;
  std::vector<Edge> edges_;
};

}  // namespace rollick::logic
