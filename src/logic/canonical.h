#pragma once

#include <span>

#include "logic/terms.h"

namespace rollick::logic {

/// For each old variable its new one, or 0 if it did not occur.
using Renaming = std::array<std::int8_t, max_variables>;

/// Numbers the variables from 0, as they first occur.
Renaming rename_variables(std::span<Atom> atoms);

/// Orders the atoms too, such that two lists become equal exactly if they differ only in order and in the names of
/// their variables. It takes up to `max_atoms` + 1.
Renaming make_canonical(std::span<Atom> atoms);

}  // namespace rollick::logic
