#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.h"

namespace rollick {

/// The rows of a recurrent network's input, put in the order in which they can be worked out.
struct Sequences {
  /// A row whose last column is not 0 follows the one before.
  void find(ConstMatrixView input) {
    const auto follows = [input](std::size_t row) { return row > 0 && input[row][input.columns - 1] != 0; };
    order.clear();
    steps.clear();
    for (std::uint32_t row = 0; row < input.rows; ++row) {
      if (!follows(row)) order.push_back(row);
    }
    for (Range step{0, order.size()}; step.count > 0; step = {step.end(), order.size() - step.end()}) {
      steps.push_back(step);
      for (std::size_t i = step.first; i < step.end(); ++i) {
        if (const std::uint32_t next = order[i] + 1; next < input.rows && follows(next)) order.push_back(next);
      }
    }
  }

  std::vector<std::uint32_t> order;
  std::vector<Range> steps;  ///< Of `order`: the first row of every sequence, then the second, and so on.
};

}  // namespace rollick
