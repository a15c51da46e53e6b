#pragma once

#include <span>
#include <vector>

#include "core/archive.h"
#include "rollick/random.h"

namespace rollick {

/// A priority for each slot of a replay, in a tree of sums, so that a slot is drawn in proportion to its own.
class Priorities {
 public:
  explicit Priorities(std::size_t slots);

  void set(std::size_t slot, double priority);
  double of(std::size_t slot) const { return sums_[leaves_ + slot]; }
  double total() const { return sums_[1]; }
  double largest() const { return largest_; }  ///< That has ever been set, and at least 1.

  /// Some slot has a priority above 0.
  std::size_t draw(Random& random) const;

  /// Only the first `count` slots are in use.
  void save(Archive& archive, std::size_t count) const;
  void load(const Archive& archive, std::size_t count);

 private:
  std::size_t leaves_;
  std::vector<double> sums_;  ///< Node 1 is the root, and node i is the sum of nodes 2i and 2i + 1.
  double largest_ = 1;
};

}  // namespace rollick
