#pragma once

#include <optional>

#include "domains/proofs/logic/facts.h"
#include "rollick/random.h"

namespace rollick {

/// Makes false queries from true ones.
struct Corrupter {
  /// The fact with its head or its tail replaced: by any entity, or by one that is `near` the other, a random walk
  /// away. It is never in `filter`, and never relates an entity to itself. Nothing if several draws find none.
  std::optional<logic::Atom> corrupt(const logic::Atom& fact, bool near, Random& random) const;

  const logic::Facts& train;
  const logic::Facts& filter;
  std::size_t entities;
};

}  // namespace rollick
