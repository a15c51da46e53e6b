#pragma once

#include <algorithm>
#include <span>

#include "domains/proofs/logic/terms.h"

namespace rollick::logic {

/// For each old variable its new one, or 0 if it did not occur.
using Renaming = std::array<std::int8_t, max_variables>;

/// A hash that ignores the atoms' order and the variables' names, so two lists need be made canonical only if their
/// hashes are equal. Checkpoints hold it.
inline std::uint64_t shape_hash(std::span<const Atom> atoms) {
  std::uint64_t sum = 0;
  for (const Atom& atom : atoms) {
    const auto code = [](Term term) { return static_cast<std::uint64_t>(std::max(term, -1) + 2); };
    const std::uint64_t mixed =
        ((code(atom.terms[0]) << 32 | code(atom.terms[1])) + code(atom.relation) * 0x9e3779b97f4a7c15) *
        0xbf58476d1ce4e5b9;
    sum += (mixed ^ mixed >> 32) * 0x94d049bb133111eb;
  }
  return sum ^ sum >> 32;
}

/// Numbers the variables from 0, as they first occur.
Renaming rename_variables(std::span<Atom> atoms);

/// Orders the atoms too, such that two lists become equal exactly if they differ only in order and in the names of
/// their variables. It takes up to `max_atoms` + 1.
Renaming make_canonical(std::span<Atom> atoms);

}  // namespace rollick::logic
