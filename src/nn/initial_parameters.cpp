// The first values of a network's parameters.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/seeds.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "nn/network_spec.h"

namespace rollick {
namespace {

/// Up to so many vectors go one by one, in doubles. The first weights of a seed depend on this.
constexpr std::size_t most_unblocked = 256;

/// Gram-Schmidt on the rows, in doubles. `value(row, column)` gives each number, in order.
template <typename Value>
void orthonormalize(MatrixView rows, const Value& value) {
  std::vector<std::vector<double>> basis(rows.rows, std::vector<double>(rows.columns));
  for (std::size_t i = 0; i < basis.size(); ++i) {
    std::vector<double>& vector = basis[i];
    const auto dot = [&vector](const std::vector<double>& other) {
      return std::transform_reduce(vector.begin(), vector.end(), other.begin(), 0.0);
    };
    for (std::size_t k = 0; k < vector.size(); ++k) vector[k] = value(i, k);
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      const double overlap = dot(basis[earlier]);
      for (std::size_t k = 0; k < vector.size(); ++k) vector[k] -= overlap * basis[earlier][k];
    }
    const double norm = std::sqrt(dot(vector));
    for (std::size_t k = 0; k < vector.size(); ++k) rows[i][k] = static_cast<float>(vector[k] /= norm);
  }
}

/// The same for blocks of Gaussian rows. Matrix products take the earlier rows out of a block, twice where they
/// make up most of it, since in floats once then leaves too much.
void orthonormalize_in_blocks(MatrixView rows, Random& random) {
  constexpr std::size_t block_rows = 32;
  Matrix columns(rows.columns, block_rows);
  Matrix overlaps(rows.rows, block_rows);
  for (std::size_t first = 0; first < rows.rows; first += block_rows) {
    const MatrixView block = rows.row_range({first, std::min(block_rows, rows.rows - first)});
    for (std::size_t i = 0; i < block.rows; ++i)
      std::generate_n(block[i], block.columns, [&] { return static_cast<float>(random.normal()); });
    const MatrixView overlap = overlaps.view().top(first).left(block.rows);
    for (int pass = 0; pass < (4 * first > 3 * rows.columns ? 2 : 1) && first > 0; ++pass) {
      kernels::transpose(block, columns.view().left(block.rows));
      kernels::matmul({.a = rows.top(first), .b = columns.view().left(block.rows), .c = overlap});
      for (std::size_t i = 0; i < first; ++i) std::ranges::transform(overlap.row(i), overlap[i], std::negate());
      kernels::matmul({.a = overlap, .b = rows.top(first), .c = block, .transpose_a = true, .accumulate = true});
    }
    orthonormalize(block, [block](std::size_t row, std::size_t column) { return block[row][column]; });
  }
}

/// Gaussian vectors made orthonormal: the rows or the columns, whichever are fewer.
void fill_orthogonal(MatrixView weights, float gain, Random& random) {
  Matrix vectors(std::min(weights.rows, weights.columns), std::max(weights.rows, weights.columns));
  if (vectors.rows() > most_unblocked) {
    orthonormalize_in_blocks(vectors, random);
  } else {
    orthonormalize(vectors, [&random](std::size_t, std::size_t) { return random.normal(); });
  }
  if (weights.rows >= weights.columns) kernels::transpose(vectors, weights);
  for (std::size_t row = 0; row < weights.rows; ++row) {
    const float* from = weights.rows < weights.columns ? vectors[row] : weights[row];
    std::transform(from, from + weights.columns, weights[row], [gain](float value) { return gain * value; });
  }
}

}  // namespace

std::vector<float> initial_parameters(const NetworkSpec& spec, std::uint64_t seed) {
  std::vector<float> values(spec.parameter_count());
  for (const Parameter& parameter : spec.parameters()) {
    const Layer& layer = spec.layers[parameter.layer];
    const MatrixView matrix{values.data() + parameter.offset, parameter.rows, parameter.columns, parameter.columns};
    if (layer.kind == LayerKind::constant) std::fill_n(matrix.data, layer.width, layer.initial);
    if (parameter.is_bias && parameter.statistic != Parameter::Statistic::variance) continue;
    Random random = generator(seed, parameter.layer, Purpose::weights);
    if (layer.kind == LayerKind::layer_norm || layer.kind == LayerKind::batch_norm) {
      std::fill_n(matrix.data, layer.width, 1.0F);
    } else if (layer.rows > 0) {
      std::generate_n(matrix.data, parameter.range().count,
                      [&] { return layer.initial * static_cast<float>(random.normal()); });
    } else {
      fill_orthogonal(matrix, layer.initial, random);
    }
  }
  return values;
}

}  // namespace rollick
