#pragma once

#include <cmath>

#include "kernels/attention.h"

namespace rollick::kernels::scalar {

/// Column `j` of the output for one item of a row.
inline double attend(const Attention& layer, std::size_t row, std::size_t item, std::size_t j) {
  const std::size_t width = layer.input.columns / 3;
  const std::size_t each = width / layer.heads;
  double total = 0;
  double weighted = 0;
  for (std::size_t key = layer.items.of_row(row).first; key < layer.items.of_row(row).end(); ++key) {
    double score = 0;
    for (std::size_t k = j / each * each; k < (j / each + 1) * each; ++k)
      score += double{layer.input[item][k]} * layer.input[key][width + k];
    const double odds = std::exp(score / std::sqrt(static_cast<double>(each)));
    total += odds;
    weighted += odds * layer.input[key][2 * width + j];
  }
  return weighted / total;
}

}  // namespace rollick::kernels::scalar
