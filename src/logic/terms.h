#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

namespace rollick::logic {

/// An entity's number, or, below 0, a variable.
using Term = std::int32_t;
using Relation = std::int32_t;

constexpr Term variable(std::size_t number) { return ~static_cast<Term>(number); }
constexpr bool is_variable(Term term) { return term < 0; }

/// Of an entity, a relation or a variable, as an index.
constexpr std::size_t number_of(Term term) { return static_cast<std::size_t>(term < 0 ? ~term : term); }

/// relation(head, tail). A *side* is 0 for the head and 1 for the tail.
struct Atom {
  Relation relation = -1;
  std::array<Term, 2> terms{};

  std::size_t constants() const { return (is_variable(terms[0]) ? 0U : 1U) + (is_variable(terms[1]) ? 0U : 1U); }
  bool is_ground() const { return (terms[0] | terms[1]) >= 0; }

  Atom with(std::size_t side, Term term) const {
    Atom changed = *this;
    changed.terms[side] = term;
    return changed;
  }

  bool operator==(const Atom& other) const {
    return relation == other.relation && terms[0] == other.terms[0] && terms[1] == other.terms[1];
  }
  auto operator<=>(const Atom&) const = default;
};

/// In a goal list, or a rule's body.
inline constexpr std::size_t max_atoms = 8;

/// Goal lists number their variables below this and rules from it on, so the two never need renaming apart.
inline constexpr std::size_t first_rule_variable = 2 * max_atoms;
inline constexpr std::size_t max_variables = 2 * first_rule_variable;

/// A substitution.
class Bindings {
 public:
  Term resolve(Term term) const {
    while (is_variable(term) && (bound_ >> number_of(term) & 1) != 0) term = values_[number_of(term)];
    return term;
  }

  Atom apply(const Atom& atom) const { return {atom.relation, {resolve(atom.terms[0]), resolve(atom.terms[1])}}; }

  /// After a failure, some of the variables may be bound.
  bool unify(const Atom& a, const Atom& b) {
    return a.relation == b.relation && unify(a.terms[0], b.terms[0]) && unify(a.terms[1], b.terms[1]);
  }

  bool unify(Term a, Term b) {
    a = resolve(a);
    b = resolve(b);
    if (a == b) return true;
    if (!is_variable(a) && !is_variable(b)) return false;
    const std::size_t number = number_of(is_variable(a) ? a : b);
    values_[number] = is_variable(a) ? b : a;
    bound_ |= 1U << number;
    return true;
  }

  void clear() { bound_ = 0; }

 private:
  std::uint32_t bound_ = 0;
  std::array<Term, max_variables> values_{};
};

}  // namespace rollick::logic
