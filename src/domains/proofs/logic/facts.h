#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/compiler.h"
#include "domains/proofs/logic/terms.h"

namespace rollick::logic {

/// A fact, as one of its entities sees it.
struct Edge {
  Relation relation;
  Term other;

  bool operator<(const Edge& edge) const {
    return relation != edge.relation ? relation < edge.relation : other < edge.other;
  }
};

inline constexpr std::size_t grades = 4;

/// Of a count: none, one, a few or many.
constexpr std::size_t grade_of(std::size_t count) { return std::min<std::size_t>(count, 2) + (count > 7 ? 1U : 0U); }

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

  /// Only the edges of one relation.
  std::span<const Edge> edges(Term entity, std::size_t side, Relation relation) const {
    if (noted_grade(entity, side, relation) == 0) return {};
    const std::span<const Edge> every = edges(entity, side);
    if (every.size() > 16)
      return {std::lower_bound(every.begin(), every.end(), Edge{relation, 0}),
              std::lower_bound(every.begin(), every.end(), Edge{relation + 1, 0})};
    std::size_t before = 0;
    std::size_t count = 0;
    for (const Edge& edge : every) {
      before += edge.relation < relation ? 1U : 0U;
      count += edge.relation == relation ? 1U : 0U;
    }
    return every.subspan(before, count);
  }

  bool contains(const Atom& atom) const {
    if (noted_grade(atom.terms[0], 0, atom.relation) * noted_grade(atom.terms[1], 1, atom.relation) == 0) return false;
    const std::size_t side = edges(atom.terms[1], 1).size() < edges(atom.terms[0], 0).size() ? 1 : 0;
    const std::span<const Edge> fewer = edges(atom.terms[side], side);
    const Edge wanted{atom.relation, atom.terms[1 - side]};
    if (fewer.size() > 16) return std::binary_search(fewer.begin(), fewer.end(), wanted);
    bool found = false;
    for (const Edge& edge : fewer) found |= std::bit_cast<std::uint64_t>(edge) == std::bit_cast<std::uint64_t>(wanted);
    return found;
  }

  /// The facts of the atom's relation that have its constants.
  std::size_t count(const Atom& atom) const {
    if (atom.is_ground()) return contains(atom) ? 1 : 0;
    const std::size_t side = is_variable(atom.terms[0]) ? 1 : 0;
    return atom.constants() == 0 ? of(atom.relation).size() : edges(atom.terms[side], side, atom.relation).size();
  }

  /// The grade of `count(atom)`, which seldom needs the edges.
  std::size_t grade(const Atom& atom) const {
    if (atom.is_ground() || !grades_are_exact_) return grade_of(count(atom));
    const Term entity = std::max(atom.terms[0], atom.terms[1]);
    const std::size_t of_entity = noted_grade(std::max(entity, 0), is_variable(atom.terms[0]) ? 1 : 0, atom.relation);
    const std::size_t of_relation = grade_of(of(atom.relation).size());
    return is_variable(entity) ? of_relation : of_entity;
  }

  /// A batch prefetches what it will read, so that it waits for memory once. Call `prefetch` before `prefetch_edges`.
  void prefetch(Term entity) const { rollick::prefetch(&lists_[2 * number_of(entity) + 1]); }
  void prefetch_edges(Term entity) const { rollick::prefetch(edges(entity, 0).data()); }

  /// Calls `visit(fact)` for each fact that `count` counts, until it returns false. Returns whether it never did.
  template <typename Visit>
  bool for_each(const Atom& atom, const Visit& visit) const {
    if (atom.is_ground()) return !contains(atom) || visit(atom);
    if (atom.constants() == 0) return std::ranges::all_of(of(atom.relation), visit);
    const std::size_t side = is_variable(atom.terms[0]) ? 1 : 0;
    return std::ranges::all_of(edges(atom.terms[side], side, atom.relation),
                               [&](const Edge& edge) { return visit(atom.with(1 - side, edge.other)); });
  }

 private:
#pragma pack(push, 4)
  /// One side of one entity.
  struct List {
    std::uint32_t start = 0;
    std::uint64_t grades = 0;  ///< Two bits for each relation; relations 32 apart share them.
  };
#pragma pack(pop)

  std::size_t noted_grade(Term entity, std::size_t side, Relation relation) const {
    return lists_[2 * number_of(entity) + side].grades >> (2 * (number_of(relation) % 32)) & 3;
  }

  void note_grades();

  bool grades_are_exact_ = false;
  std::vector<Atom> atoms_;
  std::vector<std::size_t> relation_starts_;
  std::vector<List> lists_;
  std::vector<Edge> edges_;
};

}  // namespace rollick::logic
