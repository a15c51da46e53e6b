#pragma once

// A graph as paths see it, where each fact can be followed in either direction.

#include <span>
#include <vector>

#include "domains/proofs/logic/facts.h"

namespace rollick::logic {

/// A relation with a direction: twice its number, plus the side from which it is followed.
using Link = std::uint32_t;

constexpr Link link_of(Relation relation, std::size_t side) {
  return static_cast<Link>(2 * number_of(relation) + side);
}
constexpr Link inverse(Link link) { return link ^ 1U; }

/// The fact by which `link` leads from one term to the other.
constexpr Atom atom_of(Term from, Link link, Term to) {
  return {static_cast<Relation>(link / 2), {link % 2 == 0 ? from : to, link % 2 == 0 ? to : from}};
}

/// Asks where a link leads from an entity.
struct OpenQuery {
  /// The query whose answer is the atom's term on that side.
  static OpenQuery of(const Atom& atom, std::size_t open_side) {
    return {atom.terms[1 - open_side], link_of(atom.relation, 1 - open_side)};
  }

  Atom with(Term answer) const { return atom_of(entity, link, answer); }
  auto operator<=>(const OpenQuery&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads <=>.

  Term entity = 0;
  Link link = 0;
};

/// The entities to which one link leads from one entity, in order. There is at least one.
struct Branch {
  std::span<const Term> ends() const { return {first, count}; }

  const Term* first;
  std::uint32_t count;
  Link link;
};

/// Each entity's branches, in the order of their links.
class LinkIndex {
 public:
  LinkIndex(const Facts& facts, std::size_t entities, std::size_t relations);
  LinkIndex(const LinkIndex&) = delete;
  LinkIndex& operator=(const LinkIndex&) = delete;

  std::size_t entities() const { return branch_starts_.size() - 1; }
  std::size_t links() const { return sources_.size(); }

  std::span<const Branch> branches(Term entity) const {
    return {branches_.data() + branch_starts_[number_of(entity)],
            branches_.data() + branch_starts_[number_of(entity) + 1]};
  }

  std::span<const Term> ends(Term entity, Link link) const { return ends_among(branches(entity), link); }

  static std::span<const Term> ends_among(std::span<const Branch> branches, Link link) {
    const auto found = std::ranges::lower_bound(branches, link, {}, &Branch::link);
    return found != branches.end() && found->link == link ? found->ends() : std::span<const Term>();
  }

  /// Whether some fact has the entity on both sides.
  bool has_loop(Term entity) const { return has_loop_[number_of(entity)]; }

  /// Whether some fact of the link has one entity on both sides.
  bool may_loop(Link link) const { return may_loop_[link / 2]; }

  /// The entities that have the link, in order.
  std::span<const Term> sources(Link link) const { return sources_[link]; }

  /// The queries for a tail that may well have an answer, in order. Their head has the relation, or else has some link
  /// of whose sources a tenth have the relation.
  std::vector<OpenQuery> plausible_queries() const;

 private:
  std::vector<Term> ends_;
  std::vector<Branch> branches_;
  std::vector<std::uint32_t> branch_starts_{0};
  std::vector<std::vector<Term>> sources_;
  std::vector<bool> has_loop_;
  std::vector<bool> may_loop_;
};

}  // namespace rollick::logic
