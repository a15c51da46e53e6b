#include "evaluate/rating.h"

#include <gtest/gtest.h>

#include <array>

#include "rollick/random.h"

namespace rollick::rating {
namespace {

TEST(Rating, FourHundredPointsAreOddsOfTenToOneAndEqualsShareTheWins) {
  EXPECT_NEAR(expected_score(400, 2), 10.0 / 11, 1e-12);
  EXPECT_NEAR(expected_score(0, 4), 0.25, 1e-12);
  for (const std::size_t seats : {2U, 3U})
    EXPECT_NEAR(fitted_lead(expected_score(-130, seats), 1000, seats), -130, 1e-9);
}

TEST(Rating, TheFitAndItsStepsFindTheSamePlayer) {
  const std::array results{Result{0, expected_score(250, 2), 100}, Result{300, expected_score(-50, 2), 100}};
  EXPECT_NEAR(fitted_rating(results, 2), 250, 1e-9);
  double rating = 0;
  for (int i = 0; i < 100; ++i)
    rating = updated_rating(rating, 100 * (results[1].score - expected_score(rating - 300, 2)), 100);
  EXPECT_NEAR(rating, 250, 1e-3);
}

TEST(Ratings, FittedTogetherTheyRecoverTheTruthWithinTheirIntervals) {
  const std::vector<double> truth{-250, -50, 100, 200};
  for (const std::size_t seats : {2U, 3U}) {
    Random random(seats);
    int covered = 0;
    for (int trial = 0; trial < 250; ++trial) {
      std::vector<rating::Pairing> pairings;
      for (std::size_t first = 0; first < truth.size(); ++first) {
        for (std::size_t second = 0; second < first; ++second) {
          double wins = 0;
          for (int game = 0; game < 100; ++game)
            wins += random.uniform() < rating::expected_score(truth[first] - truth[second], seats) ? 1 : 0;
          pairings.push_back({first, second, wins / 100, 100});
        }
      }
      const std::vector<rating::Fitted> fitted = rating::fitted_ratings(pairings, truth.size(), seats);
      for (std::size_t i = 0; i < truth.size(); ++i)
        covered += std::abs(fitted[i].rating - truth[i]) < 1.96 * fitted[i].standard_error ? 1 : 0;
    }
    EXPECT_NEAR(covered, 950, 25);
  }
}

}  // namespace
}  // namespace rollick::rating
