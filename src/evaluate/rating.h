#pragma once

// Elo ratings, for matches, tournaments, ladders and self-play pools. In a game of several seats, a player meets the
// same opponent in all the others, so among equals it wins one game in `seats`.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace rollick::rating {

/// The rating points by which the odds grow tenfold.
inline constexpr double scale = 400;

inline double other_seats(std::size_t seats) { return static_cast<double>(std::max<std::size_t>(seats - 1, 1)); }

/// The mean score of a player who is rated `lead` above the opponent. A draw counts a half.
inline double expected_score(double lead, std::size_t seats) {
  return 1 / (1 + other_seats(seats) * std::pow(10, -lead / scale));
}

/// The inverse: the lead that fits a mean score. A score of 0 or 1 is taken as half a game short of that.
inline double fitted_lead(double score, std::size_t games, std::size_t seats) {
  const double margin = 0.5 / static_cast<double>(games + 1);
  score = std::clamp(score, margin, 1 - margin);
  return scale * std::log10(other_seats(seats) * score / (1 - score));
}

/// A match against an opponent whose rating is known.
struct Result {
  double opponent;
  double score;
  std::size_t games;
};

/// The mean of the ratings that the matches each imply.
inline double fitted_rating(std::span<const Result> results, std::size_t seats) {
  double rating = 0;
  for (const auto& [opponent, score, games] : results)
    rating += (opponent + fitted_lead(score, games, seats)) / static_cast<double>(results.size());
  return rating;
}

/// One step of the same fit, for a player who keeps changing. `excess_score` is the total score in so many games, less
/// the expected total. Many games at once share one step, or the rating would overshoot.
inline double updated_rating(double rating, double excess_score, double games) {
  constexpr double points_a_game = 8;
  return games > 0 ? rating + std::min(points_a_game, scale / games) * excess_score : rating;
}

/// A match between two of several players, in which `first` had one seat.
struct Pairing {
  std::size_t first;
  std::size_t second;
  double score;
  std::size_t games;
};

struct Fitted {
  double rating;
  double standard_error;
};

/// The ratings, with a mean of 0, under which all the scores together are likeliest. Each pairing gets one more game
/// with an even result, so a player who won every game has a finite rating. The pairings must connect all players.
std::vector<Fitted> fitted_ratings(std::span<const Pairing> pairings, std::size_t players, std::size_t seats);

}  // namespace rollick::rating
