#include "evaluate/rating.h"

#include <numbers>
#include <numeric>
#include <utility>

namespace rollick::rating {
namespace {

using Square = std::vector<std::vector<double>>;

/// By Gauss and Jordan's elimination, which needs no pivoting for a positive definite matrix.
void invert(Square& matrix) {
  for (std::size_t pivot = 0; pivot < matrix.size(); ++pivot) {
    const double divisor = std::exchange(matrix[pivot][pivot], 1);
    for (double& entry : matrix[pivot]) entry /= divisor;
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      if (row == pivot) continue;
      const double factor = std::exchange(matrix[row][pivot], 0);
      for (std::size_t column = 0; column < matrix.size(); ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
    }
  }
}

}  // namespace

// Newton's method on the Bradley-Terry model. Only differences of ratings count, so the Fisher information is singular.
// Adding 1 / players to each entry pins the mean, and adds just as much to each entry of the inverse.
std::vector<Fitted> fitted_ratings(std::span<const Pairing> pairings, std::size_t players, std::size_t seats) {
  constexpr double points_a_logit = scale / std::numbers::ln10;
  const double pin = 1 / static_cast<double>(players);
  std::vector<Fitted> fitted(players);
  for (double largest = 1, rounds = 0; largest > 1e-9 && rounds < 200; ++rounds) {
    Square information(players, std::vector(players, pin));
    std::vector<double> gradient(players);
    for (const auto& [first, second, score, games] : pairings) {
      const auto count = static_cast<double>(games);
      const double expected = expected_score(fitted[first].rating - fitted[second].rating, seats);
      const double excess = score * count + expected_score(0, seats) - expected * (count + 1);
      const double weight = (count + 1) * expected * (1 - expected);
      gradient[first] += excess;
      gradient[second] -= excess;
      information[first][first] += weight;
      information[second][second] += weight;
      information[first][second] -= weight;
      information[second][first] -= weight;
    }
    invert(information);
    std::vector<double> steps(players);
    largest = 0;
    for (std::size_t i = 0; i < players; ++i) {
      steps[i] = std::inner_product(gradient.begin(), gradient.end(), information[i].begin(), 0.0);
      largest = std::max(largest, std::abs(steps[i]));
    }
    for (std::size_t i = 0; i < players; ++i)
      fitted[i] = {fitted[i].rating + points_a_logit * steps[i] / std::max(largest, 1.0),
                   points_a_logit * std::sqrt(information[i][i] - pin)};
  }
  return fitted;
}

}  // namespace rollick::rating
