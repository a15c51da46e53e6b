#include "rollick/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/moments.h"

namespace rollick {
namespace {

TEST(Random, TheSameNumbersOrACopyGiveTheSameStream) {
  Random first(1, 2, 3);
  EXPECT_EQ(first.bits(), Random(1, 2, 3).bits());
  Random copy = first;
  for (int i = 0; i < 10; ++i) EXPECT_EQ(copy.normal(), first.normal());
}

TEST(Random, NeighbouringSeedsIndicesAndPurposesShareNoDraw) {
  std::vector<std::uint64_t> draws;
  for (std::uint64_t key = 0; key < 16 * 16 * 8; ++key) {
    Random random(key % 16, key / 16 % 16, key / 256);
    for (int i = 0; i < 32; ++i) draws.push_back(random.bits());
  }
  std::sort(draws.begin(), draws.end());
  EXPECT_EQ(std::adjacent_find(draws.begin(), draws.end()), draws.end());
}

TEST(Random, FirstDrawsOfNeighboursDifferInHalfTheirBits) {
  Moments differing;
  for (std::uint64_t i = 0; i < 5000; ++i) {
    differing.add(std::popcount(Random(2 * i).bits() ^ Random(2 * i + 1).bits()));
    differing.add(std::popcount(Random(0, 2 * i).bits() ^ Random(0, 2 * i + 1).bits()));
  }
  EXPECT_NEAR(differing.mean, 32, 0.2);
  EXPECT_NEAR(differing.variance(), 16, 1);
}

/// The Kolmogorov-Smirnov test at the 0.1% level, on draws that should be uniform in [0, 1].
template <typename Draw>
void expect_uniform(const Draw& draw) {
  constexpr std::size_t count = 50'000;
  std::vector<double> draws(count);
  std::generate(draws.begin(), draws.end(), draw);
  std::sort(draws.begin(), draws.end());
  EXPECT_GE(draws.front(), 0);
  EXPECT_LE(draws.back(), 1);
  for (std::size_t i = 0; i < count; ++i)
    ASSERT_NEAR(draws[i], static_cast<double>(i) / count, 1.95 / std::sqrt(count));
}

TEST(Random, DrawsFollowTheirDistributions) {
  Random random(1);
  expect_uniform([&] { return random.uniform(); });
  expect_uniform([&] { return (random.uniform(-2, 6) + 2) / 8; });
  expect_uniform([&] { return (random.below(7) + random.uniform()) / 7; });
  expect_uniform([&] { return std::erfc(-random.normal() / std::numbers::sqrt2) / 2; });
}

TEST(Moments, MergedPartsEqualTheWholeEvenFarFromZero) {
  constexpr double centre = 1e9;
  for (int split = 0; split <= 9; ++split) {
    Moments whole;
    Moments rest;
    for (int i = 0; i < 9; ++i) (i < split ? whole : rest).add(centre + i);
    whole.merge(rest);
    EXPECT_EQ(whole.count, 9);
    EXPECT_DOUBLE_EQ(whole.mean, centre + 4);
    EXPECT_NEAR(whole.variance(), (9.0 * 9 - 1) / 12, 1e-6);
  }
}

TEST(Moments, FromSumsUndoesTheOriginAndIsNeverNegative) {
  const Moments of_11_and_15 = Moments::from_sums(2, 10, 1 + 5, 1 + 25);
  EXPECT_EQ(of_11_and_15.mean, 13);
  EXPECT_EQ(of_11_and_15.variance(), 4);
  EXPECT_EQ(Moments::from_sums(3, 0, 3, 2.999999).variance(), 0);
  EXPECT_EQ(Moments::from_sums(0, 5, 0, 0).variance(), 0);
}

}  // namespace
}  // namespace rollick
