#include "evaluate/rating.h"

#include <gtest/gtest.h>

#include <array>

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

}  // namespace
}  // namespace rollick::rating
