#include "domains/proofs/logic/canonical.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace rollick::logic {
namespace {

struct Renamer {
  Atom rename(Atom atom) {
    for (Term& term : atom.terms) {
      // A constant takes the same steps, on any name, and changes nothing. That is faster than a branch.
      std::int8_t& name = names[number_of(term) % max_variables];
      const int is_new = static_cast<int>(is_variable(term)) & static_cast<int>(name == 0);
      last -= is_new;
      name = static_cast<std::int8_t>(name | (last & -is_new));
      term = is_variable(term) ? name : term;
    }
    return atom;
  }

  Renaming names{};
  Term last = 0;
};

/// What no renaming changes: an atom's relation and its constants.
struct Shape {
  std::uint32_t relation;
  std::uint64_t constants;

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads <=>.
};

Shape shape_of(const Atom& atom) {
  const auto code = [](Term term) { return static_cast<std::uint64_t>(std::max(term, -1) + 1); };
  return {static_cast<std::uint32_t>(atom.relation), code(atom.terms[0]) << 32 | code(atom.terms[1])};
}

/// Atoms of one shape may come in any order. This tries each that could be next, and keeps the least result.
class TieBreaker {
 public:
  TieBreaker(std::span<Atom> atoms, std::span<const Shape> shapes) : best_(atoms), shapes_(shapes) {
    std::ranges::copy(atoms, sorted_.begin());
    extend(0, 0, {});
  }

  Renaming names{};

 private:
  void extend(std::size_t place, unsigned used, Renamer renamer) {
    for (; place < best_.size(); ++place) {
      unsigned next = least_candidates(place, used, renamer);
      for (; !std::has_single_bit(next); next &= next - 1) {
        Renamer other = renamer;
        trial_[place] = other.rename(sorted_[static_cast<std::size_t>(std::countr_zero(next))]);
        extend(place + 1, used | (next & -next), other);
      }
      trial_[place] = renamer.rename(sorted_[static_cast<std::size_t>(std::countr_zero(next))]);
      used |= next;
    }
    if (std::exchange(has_best_, true) &&
        !std::ranges::lexicographical_compare(std::span(trial_).first(place), best_, std::less<>()))
      return;
    std::copy_n(trial_.begin(), place, best_.begin());
    names = renamer.names;
  }

  unsigned least_candidates(std::size_t place, unsigned used, const Renamer& renamer) const {
    unsigned alike = 0;
    for (std::size_t i = 0; i < shapes_.size(); ++i) alike |= (shapes_[i] == shapes_[place] ? 1U : 0U) << i;
    alike &= ~used;
    if (std::has_single_bit(alike)) return alike;
    std::array<Term, 2> least{};
    unsigned next = 0;
    for (; alike != 0; alike &= alike - 1) {
      const auto terms = Renamer(renamer).rename(sorted_[static_cast<std::size_t>(std::countr_zero(alike))]).terms;
      if (next == 0 || terms < least) least = terms, next = 0;
      if (terms == least) next |= alike & -alike;
    }
    return next;
  }

  std::span<Atom> best_;
  std::span<const Shape> shapes_;
  bool has_best_ = false;
  std::array<Atom, max_atoms + 1> sorted_;
  std::array<Atom, max_atoms + 1> trial_;
};

}  // namespace

Renaming rename_variables(std::span<Atom> atoms) {
  Renamer renamer;
  for (Atom& atom : atoms) atom = renamer.rename(atom);
  return renamer.names;
}

Renaming make_canonical(std::span<Atom> atoms) {
  std::array<Shape, max_atoms + 1> shapes;
  bool tied = false;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const Atom atom = atoms[i];
    const Shape shape = shape_of(atom);
    std::size_t place = i;
    for (; place > 0 && shape < shapes[place - 1]; --place) {
      atoms[place] = atoms[place - 1];
      shapes[place] = shapes[place - 1];
    }
    atoms[place] = atom;
    shapes[place] = shape;
    tied = tied || (place > 0 && shape == shapes[place - 1]);
  }
  return tied ? TieBreaker(atoms, std::span(shapes).first(atoms.size())).names : rename_variables(atoms);
}

}  // namespace rollick::logic
