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
    const List& list = lists_[2 * number_of(entity) + side];
    if (grades_are_exact_) {
      // The relations that have a grade each have a run of edges, in order.
      const std::uint64_t present = (list.grades | list.grades >> 1) & 0x5555555555555555;
      const std::uint64_t own = std::uint64_t{1} << 2 * number_of(relation);
      const std::uint32_t* run = &run_starts_[list.first_run + pairs_set(present & (own - 1))];
      return {edges_.data() + run[0], edges_.data() + run[(present & own) != 0 ? 1 : 0]};
    }
    if (noted_grade(entity, side, relation) == 0) return {};
    const std::span<const Edge> every = edges(entity, side);
    return {std::lower_bound(every.begin(), every.end(), Edge{relation, 0}),
            std::lower_bound(every.begin(), every.end(), Edge{relation + 1, 0})};
  }

  bool contains(const Atom& atom) const {
    const auto [word, bits] = filter_bits(atom);
    return (filter_[word] & bits) == bits && is_among_edges(atom);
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
    // An atom with no constant reads the last list, which has the grades of whole relations. That saves a branch.
    const auto list_of = [&atom](std::size_t side) {
      return 2 * std::uint64_t{static_cast<std::uint32_t>(atom.terms[side])} + side;
    };
    const std::uint64_t list = std::min({list_of(0), list_of(1), std::uint64_t{lists_.size() - 1}});
    return lists_[list].grades >> (2 * number_of(atom.relation)) & 3;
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
  /// One side of one entity.
  struct List {
    std::uint32_t start = 0;
    std::uint32_t first_run = 0;
    std::uint64_t grades = 0;  ///< Two bits for each relation; relations 32 apart share them.
  };

  /// Counts the bits of a word that has only even ones. x86-64 need not have an instruction for it.
  static std::size_t pairs_set(std::uint64_t bits) {
    bits = (bits + (bits >> 2)) & 0x3333333333333333;
    return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
  }

  /// An atom's word in a Bloom filter, and its three bits there. Most atoms that are asked about are no facts.
  std::pair<std::size_t, std::uint64_t> filter_bits(const Atom& atom) const {
    std::uint64_t hash =
        (std::bit_cast<std::uint64_t>(atom.terms) ^ std::uint64_t{number_of(atom.relation)} << 24) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    const auto bit = [hash](int place) { return std::uint64_t{1} << (hash >> place & 63); };
    return {(hash >> 32) * filter_.size() >> 32, bit(14) | bit(20) | bit(26)};
  }

  bool is_among_edges(const Atom& atom) const;

  std::size_t noted_grade(Term entity, std::size_t side, Relation relation) const {
    return lists_[2 * number_of(entity) + side].grades >> (2 * (number_of(relation) % 32)) & 3;
  }

  void note_grades();

  bool grades_are_exact_ = false;
  std::vector<Atom> atoms_;
  std::vector<std::size_t> relation_starts_;
  std::vector<List> lists_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> run_starts_;  ///< Of each run of edges with one relation, and then the end of the last.
  std::vector<std::uint64_t> filter_{0};
};

}  // namespace rollick::logic
