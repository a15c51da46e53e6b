#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>

namespace rollick::logic {

/// An entity's number, or, below 0, a variable.
using Term = std::int32_t;
using Relation = std::int32_t;

constexpr Term variable(std::size_t number) { return ~static_cast<Term>(number); }
constexpr bool is_variable(Term term) { return term < 0; }

/// Of an entity, a relation or a variable, as an index.
constexpr std::size_t number_of(Term term) { return static_cast<std::uint32_t>(term ^ term >> 31); }

/// relation(head, tail). A *side* is 0 for the head and 1 for the tail.
struct Atom {
  Relation relation = -1;
  std::array<Term, 2> terms{};

  std::size_t constants() const {
    return (static_cast<std::uint32_t>(~terms[0]) >> 31) + (static_cast<std::uint32_t>(~terms[1]) >> 31);
  }
  bool is_ground() const { return (terms[0] | terms[1]) >= 0; }

  Atom with(std::size_t side, Term term) const {
    Atom changed = *this;
    changed.terms[side] = term;
    return changed;
  }

  bool operator==(const Atom& other) const {
    return ((relation ^ other.relation) | (terms[0] ^ other.terms[0]) | (terms[1] ^ other.terms[1])) == 0;
  }
  bool operator<(const Atom& other) const {
    return std::tie(relation, terms[0], terms[1]) < std::tie(other.relation, other.terms[0], other.terms[1]);
  }
};

/// In a goal list, or a rule's body.
inline constexpr std::size_t max_atoms = 8;

/// Goal lists number their variables below this and rules from it on, so the two never need renaming apart.
inline constexpr std::size_t first_rule_variable = 2 * max_atoms;
inline constexpr std::size_t max_variables = 2 * first_rule_variable;

/// The most general substitution that makes two atoms of one relation equal. It binds two variables at most.
class Unifier {
 public:
  Unifier(const Atom& a, const Atom& b) {
    bind(0, a.terms[0], b.terms[0]);
    const auto so_far = [this](Term term) { return term == from_[0] ? to_[0] : term; };
    bind(1, so_far(a.terms[1]), so_far(b.terms[1]));
    to_[0] = to_[0] == from_[1] ? to_[1] : to_[0];
  }

  /// If false, `apply` is meaningless.
  bool exists() const { return exists_; }

  Term apply(Term term) const {
    const Term other = term == from_[1] ? to_[1] : term;
    return term == from_[0] ? to_[0] : other;
  }
  Atom apply(const Atom& atom) const { return {atom.relation, {apply(atom.terms[0]), apply(atom.terms[1])}}; }

 private:
  void bind(std::size_t pair, Term a, Term b) {
    from_[pair] = is_variable(a) ? a : b;
    to_[pair] = is_variable(a) ? b : a;
    exists_ = exists_ && (a == b || is_variable(from_[pair]));
  }

  std::array<Term, 2> from_{};
  std::array<Term, 2> to_{};
  bool exists_ = true;
};

}  // namespace rollick::logic
