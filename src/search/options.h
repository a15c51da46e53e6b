#pragma once

#include <algorithm>
#include <string>

#include "core/options.h"

namespace rollick {

/// docs/alphazero.md gives the formulas.
struct SearchOptions {
  std::size_t simulations = 32;
  std::string rule = "gumbel";
  std::size_t considered = 16;
  double value_scale = 0.1;
  double exploration = 1.25;
  bool rescale = true;
  double temperature = 1;
  double noise = 0.25;
  double noise_alpha = 0.3;
  std::size_t batch = 64;
  std::size_t leaves = 1;
  bool reuse = true;
  std::size_t cache = 16;
  std::string precision = "fp32";  ///< Only for playing a stored policy. A run's Placement has its own.
  double seconds = 0;              ///< Only for playing: the time for a move, if it is not 0.
  bool afterstates = false;        ///< The network has learnt the values of positions in which chance is to move.

  void declare(Options& options);

  /// The options that shape the search, and not those that only share out its work.
  std::string shape_as_toml() const;

  /// An upper estimate of one tree's memory.
  double tree_bytes(std::size_t state_size, std::size_t players, std::size_t moves) const;

  /// What one of so many threads gives the network at a time, when they share these trees.
  std::size_t rows_in_a_batch(std::size_t trees, std::size_t threads) const {
    return std::min(batch, (trees + threads - 1) / threads) * leaves;
  }
};

}  // namespace rollick
