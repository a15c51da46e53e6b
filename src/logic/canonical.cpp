#include "logic/canonical.h"

#include <algorithm>
#include <optional>

namespace rollick::logic {
namespace {

struct Namer {
  Atom rename(Atom atom) {
    for (Term& term : atom.terms) {
      if (!is_variable(term)) continue;
      Term& name = names[number_of(term)];
      if (name == 0) name = variable(count++);
      term = name;
    }
    return atom;
  }

  Renaming names{};
  std::size_t count = 0;
};

/// What no renaming changes.
Atom shape_of(const Atom& atom) { return {atom.relation, {std::max(atom.terms[0], -1), std::max(atom.terms[1], -1)}}; }

struct Labelling {
  std::array<Atom, max_atoms + 1> atoms{};
  Namer namer{};
};

/// Atoms of one shape may come in any order. This tries each that could be next, and keeps the least result.
void break_ties(std::span<const Atom> sorted, std::size_t place, unsigned used, const Labelling& so_far,
                std::optional<Labelling>& best) {
  if (place == sorted.size()) {
    if (!best || so_far.atoms < best->atoms) best = so_far;
    return;
  }
  Atom least;
  unsigned next = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if ((used >> i & 1) != 0 || shape_of(sorted[i]) != shape_of(sorted[place])) continue;
    const Atom renamed = Namer(so_far.namer).rename(sorted[i]);
    if (next == 0 || renamed < least) least = renamed, next = 0;
    if (renamed == least) next |= 1U << i;
  }
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if ((next >> i & 1) == 0) continue;
    Labelling longer = so_far;
    longer.atoms[place] = longer.namer.rename(sorted[i]);
    break_ties(sorted, place + 1, used | 1U << i, longer, best);
  }
}

}  // namespace

Renaming rename_variables(std::span<Atom> atoms) {
  Namer namer;
  for (Atom& atom : atoms) atom = namer.rename(atom);
  return namer.names;
}

Renaming make_canonical(std::span<Atom> atoms) {
  bool tied = false;
  for (std::size_t i = 1; i < atoms.size(); ++i) {
    const Atom atom = atoms[i];
    std::size_t place = i;
    for (; place > 0 && shape_of(atom) < shape_of(atoms[place - 1]); --place) atoms[place] = atoms[place - 1];
    atoms[place] = atom;
    tied = tied || (place > 0 && shape_of(atom) == shape_of(atoms[place - 1]));
  }
  if (!tied) return rename_variables(atoms);
  std::optional<Labelling> best;
  break_ties(atoms, 0, 0, {}, best);
  const Labelling least = best.value_or(Labelling{});
  std::copy_n(least.atoms.begin(), atoms.size(), atoms.begin());
  return least.namer.names;
}

}  // namespace rollick::logic
