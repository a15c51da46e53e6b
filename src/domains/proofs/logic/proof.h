#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "domains/proofs/logic/chains.h"

namespace rollick::logic {

/// A fact, or a ground instance of a rule with a proof of each atom of its body, in order.
struct Proof {
  Atom atom{};
  std::optional<std::uint32_t> rule{};
  std::vector<Proof> premises{};
  /// In place of one of the graph's rules: the premises are a path along this chain, from the head to the tail.
  std::optional<Chain> chain{};

  int height() const {
    int tallest = -1;
    for (const Proof& premise : premises) tallest = std::max(tallest, premise.height());
    return tallest + 1;
  }
};

}  // namespace rollick::logic
