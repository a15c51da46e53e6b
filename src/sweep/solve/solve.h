#pragma once

#include "sweep/solve/solution.h"

namespace rollick {

/// Searches for the best policy within the request's budget, by successive halving, and leaves it in `out` as an
/// ordinary run. If `out` holds this same search, it goes on. With no `out`, it makes a fresh folder under runs/. Under
/// a launcher every rank calls it, and they share the trials. Throws InputError before any work, and Error if every
/// trial fails.
Solution solve(const SolveRequest& request, const Path& out);

/// Goes on with a search for what is left of its budget.
Solution resume_solve(const Path& folder, std::size_t threads, bool quiet = false);

}  // namespace rollick
