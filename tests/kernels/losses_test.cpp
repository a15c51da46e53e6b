#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/losses_scalar.h"
#include "kernels/softmax_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Softmax);
ROLLICK_SUITE_ON_EACH_TARGET(Losses);

constexpr float below_one = 1 - 0x1p-24F;

/// About half of the choices, and at least one for each row.
GuardedMatrix random_mask(std::size_t choices, std::size_t rows, Random& random) {
  GuardedMatrix legal(choices, rows, random);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t c = 0; c < choices; ++c) legal[c][i] = static_cast<float>(random.below(2));
    legal[random.bits() % choices][i] = 1;
  }
  return legal;
}

/// The same planar values for each of `rows` rows.
Matrix repeated(const std::vector<float>& values, std::size_t rows) {
  Matrix planar(values.size(), rows);
  for (std::size_t c = 0; c < values.size(); ++c) std::fill_n(planar[c], rows, values[c]);
  return planar;
}

TEST_P(Losses, CrossEntropyMatchesItsTwinAndFiniteDifferences) {
  Random random(9);
  for (const std::size_t rows : awkward_sizes) {
    const GuardedMatrix legal = random_mask(7, rows, random);
    const GuardedMatrix logits(7, rows, random, -2, 2);
    GuardedMatrix targets(7, rows, random, -2, 2);
    log_softmax(targets, legal);
    for (std::size_t i = 0; i < 7 * rows; ++i)
      targets[i % 7][i / 7] = i / 7 % 3 == 1 ? 0 : std::exp(targets[i % 7][i / 7]);  // Some rows have none.
    GuardedMatrix actual(7, rows, random);
    GuardedMatrix expected = actual;
    const auto twin_loss = [&](GuardedMatrix moved, MatrixView gradient) {
      scalar::log_softmax(moved, legal);
      LossSums sums;
      for (std::size_t i = 0; i < rows; ++i) sums += scalar::cross_entropy_loss(moved, targets, 0.5F, gradient, i);
      return sums.loss;
    };
    GuardedMatrix log_probabilities = logits;
    log_softmax(log_probabilities, legal);
    const double loss = twin_loss(logits, expected);
    EXPECT_NEAR(cross_entropy_loss(log_probabilities, targets, 0.5F, actual).loss, loss, 1e-3);
    ASSERT_TRUE(matches(actual, expected, 1e-5));
    GuardedMatrix moved = logits;
    moved[3][0] += 0.01F;
    EXPECT_NEAR(0.5 * (twin_loss(moved, expected) - loss) / 0.01, actual[3][0], 2e-3);
  }
}

TEST_P(Softmax, ItsMeanMatchesItsTwin) {
  Random random(2);
  for (const std::size_t count : awkward_sizes) {
    for (const double size : {3.0, 1e4}) {
      const GuardedMatrix logits(1, count, random, -size, size);
      const GuardedMatrix values(1, count, random);
      EXPECT_NEAR(softmax_mean({logits[0], count}, values[0]), scalar::softmax_mean({logits[0], count}, values[0]),
                  1e-5);
    }
  }
}

TEST_P(Softmax, MatchesItsTwinWithAndWithoutMasks) {
  Random random(1);
  for (const std::size_t choices : awkward_sizes) {
    for (const std::size_t rows : awkward_sizes) {
      const GuardedMatrix mask = random_mask(choices, rows, random);
      for (const ConstMatrixView legal : {ConstMatrixView{}, mask.view()}) {
        for (const double size : {3.0, 1e4}) {
          GuardedMatrix actual(choices, rows, random, -size, size);
          GuardedMatrix expected = actual;
          log_softmax(actual, legal);
          scalar::log_softmax(expected, legal);
          ASSERT_TRUE(matches(actual, expected, 2e-6));
        }
      }
    }
  }
}

TEST_P(Softmax, ChoosingMatchesItsTwin) {
  Random random(2);
  for (const std::size_t choices : awkward_sizes) {
    for (const std::size_t rows : awkward_sizes) {
      GuardedMatrix log_probabilities(choices, rows, random, -2, 2);
      scalar::log_softmax(log_probabilities, random_mask(choices, rows, random));
      const GuardedMatrix draws(1, rows, random, 0, below_one);
      for (const float* uniforms : {draws[0], static_cast<const float*>(nullptr)}) {
        GuardedMatrix actual(2, rows, random);
        GuardedMatrix expected = actual;
        choose(log_probabilities, uniforms, actual[0], actual[1]);
        scalar::choose(log_probabilities, uniforms, expected[0], expected[1]);
        ASSERT_TRUE(matches(actual, expected, 0));
      }
    }
  }
}

TEST_P(Softmax, NeverChoosesAnIllegalChoiceHoweverLikelyItLooks) {
  Random random(3);
  constexpr std::size_t rows = 500;
  for (const std::size_t choices : awkward_sizes) {
    const GuardedMatrix legal = random_mask(choices, rows, random);
    Matrix logits = random_matrix(choices, rows, random, -60, 60);
    for (std::size_t c = 0; c < choices; ++c) {
      for (std::size_t i = 0; i < rows; ++i) logits[c][i] += legal[c][i] > 0 ? -1e4F : 1e4F;
    }
    log_softmax(logits, legal);
    const Matrix draws = repeated({0, 0.5F, below_one}, rows);
    for (const float* uniforms : {draws[0], draws[1], draws[2], static_cast<const float*>(nullptr)}) {
      Matrix chosen(2, rows);
      choose(logits, uniforms, chosen[0], chosen[1]);
      for (std::size_t i = 0; i < rows; ++i) {
        ASSERT_EQ(legal[static_cast<std::size_t>(chosen[0][i])][i], 1);
        ASSERT_GT(chosen[1][i], -130);
      }
    }
  }
}

TEST_P(Softmax, EvenlySpreadDrawsGiveEachChoiceItsShare) {
  constexpr std::size_t rows = 1000;
  Matrix logits = repeated({9, std::log(1.0F), std::log(6.0F), 9, std::log(3.0F), 9}, rows);
  log_softmax(logits, repeated({0, 1, 1, 0, 1, 0}, rows));
  Matrix uniforms(1, rows);
  for (std::size_t i = 0; i < rows; ++i) uniforms[0][i] = (static_cast<float>(i) + 0.5F) / rows;
  Matrix chosen(2, rows);
  choose(logits, uniforms[0], chosen[0], chosen[1]);
  std::vector<int> counts(logits.rows());
  for (const float choice : chosen.view().row(0)) ++counts.at(static_cast<std::size_t>(choice));
  EXPECT_EQ(counts, (std::vector{0, 100, 600, 0, 300, 0}));
}

TEST_P(Softmax, WithoutDrawsTheFirstOfTheLikeliestIsChosen) {
  Matrix logits = repeated({1, 2, 0, 2}, 1);
  log_softmax(logits, {});
  Matrix chosen(2, 1);
  choose(logits, nullptr, chosen[0], chosen[1]);
  EXPECT_EQ(chosen[0][0], 1);
}

constexpr LossSettings ppo{
    .weight = 0.7F, .clip = 0.2F, .entropy_bonus = 0.3F, .advantage_mean = 0.1F, .advantage_scale = 1.5F};

/// `twin` gives the sums for one row.
template <typename Twin>
void expect_sums(const LossSums& actual, std::size_t rows, const Twin& twin) {
  LossSums expected;
  for (std::size_t i = 0; i < rows; ++i) expected += twin(i);
  const double tolerance = 2e-5 * static_cast<double>(rows);
  EXPECT_NEAR(actual.loss, expected.loss, tolerance);
  EXPECT_NEAR(actual.entropy, expected.entropy, tolerance);
  EXPECT_NEAR(actual.kl, expected.kl, tolerance);
  EXPECT_EQ(actual.clipped, expected.clipped);
}

/// A log-ratio inside or to either side of the clip range, but clear of its ends, where the gradient jumps.
float random_log_ratio(Random& random) {
  return static_cast<float>(0.4 * (random.below(3) - 1) + random.uniform(-0.1, 0.1));
}

TEST_P(Losses, CategoricalPolicyLossMatchesItsTwinUnderMasks) {
  Random random(4);
  for (const std::vector<int>& choices : {std::vector{1}, {2}, {17}, {3, 1, 5}}) {
    const auto width = static_cast<std::size_t>(std::reduce(choices.begin(), choices.end()));
    for (const std::size_t rows : awkward_sizes) {
      GuardedMatrix log_probabilities(width, rows, random, -2, 2);
      GuardedMatrix actions(choices.size(), rows, random);
      GuardedMatrix old(1, rows, random);
      for (float& value : old.view().row(0)) value = random_log_ratio(random);
      Range range;
      for (std::size_t part = 0; part < choices.size(); ++part) {
        range = {range.end(), static_cast<std::size_t>(choices[part])};
        const MatrixView logits = log_probabilities.view().row_range(range);
        scalar::log_softmax(logits, random_mask(range.count, rows, random));
        scalar::choose(logits, random_matrix(1, rows, random, 0, 1)[0], actions[part], old[0]);
      }
      const GuardedMatrix advantages(1, rows, random);
      const PolicyTargets targets{actions, old[0], advantages[0]};
      GuardedMatrix actual(width, rows, random);
      Matrix expected(width, rows);
      expect_sums(policy_loss(log_probabilities, choices, targets, ppo, actual), rows, [&](std::size_t i) {
        return scalar::policy_loss(log_probabilities, choices, targets, ppo, expected, i);
      });
      EXPECT_TRUE(matches(actual, expected, 1e-5));
    }
  }
}

TEST_P(Losses, IllegalChoicesAddNoEntropyAndGetNoGradient) {
  Matrix logits = repeated({5, 1, 1, -5, 1}, 1);
  log_softmax(logits, repeated({0, 1, 1, 0, 1}, 1));
  const Matrix recorded = repeated({2, -std::log(3.0F), 1}, 1);
  Matrix gradient(5, 1);
  const LossSums sums =
      policy_loss(logits, std::array{5}, {recorded.view().top(1), recorded[1], recorded[2]}, ppo, gradient);
  EXPECT_NEAR(sums.entropy, std::log(3.0), 1e-6);
  EXPECT_EQ(gradient[0][0], 0);
  EXPECT_EQ(gradient[3][0], 0);
}

TEST_P(Losses, TheClipStopsOnlyAGainThatHasGoneFarEnough) {
  struct Case {
    float ratio, advantage, loss, derivative;
  };
  for (const Case& test : {Case{1.1F, 2, -2.2F, -2.2F}, Case{1.5F, 2, -2.4F, 0}, Case{0.5F, 2, -1, -1},
                           Case{1.5F, -2, 3, 3}, Case{0.5F, -2, 1.6F, 0}}) {
    const float log_half = std::log(0.5F);
    const Matrix recorded = repeated({0, log_half - std::log(test.ratio), test.advantage}, 1);
    Matrix gradient(2, 1);
    const LossSums sums = policy_loss(repeated({log_half, log_half}, 1), std::array{2},
                                      {recorded.view().top(1), recorded[1], recorded[2]}, {.clip = 0.2F}, gradient);
    EXPECT_NEAR(sums.loss, test.loss, 1e-5);
    EXPECT_TRUE(all_close(gradient, repeated({test.derivative / 2, -test.derivative / 2}, 1), 1e-5));
  }
}

TEST_P(Losses, GaussianPolicyLossMatchesItsTwin) {
  Random random(5);
  for (const std::size_t size : {1U, 2U, 7U}) {
    for (const std::size_t rows : awkward_sizes) {
      const GuardedMatrix parameters(2 * size, rows, random);
      GuardedMatrix actions(size, rows, random);
      GuardedMatrix old(1, rows, random);
      for (std::size_t i = 0; i < rows; ++i) {
        old[0][i] = random_log_ratio(random);
        for (std::size_t k = 0; k < size; ++k) {
          const auto z = static_cast<float>(random.uniform(-2, 2));
          actions[k][i] = parameters[k][i] + z * std::exp(parameters[size + k][i]);
          old[0][i] -= z * z / 2 + parameters[size + k][i] + half_log_two_pi;
        }
      }
      const GuardedMatrix advantages(1, rows, random);
      const PolicyTargets targets{actions, old[0], advantages[0]};
      GuardedMatrix actual(2 * size, rows, random);
      Matrix expected(2 * size, rows);
      expect_sums(policy_loss(parameters, {}, targets, ppo, actual), rows,
                  [&](std::size_t i) { return scalar::policy_loss(parameters, {}, targets, ppo, expected, i); });
      EXPECT_TRUE(matches(actual, expected, 2e-5));
    }
  }
}

TEST_P(Losses, SquaredErrorMatchesItsTwinAndSkipsRowsWithNoTarget) {
  Random random(8);
  for (const std::size_t rows : awkward_sizes) {
    const GuardedMatrix values(5, rows, random);
    const GuardedMatrix targets(5, rows, random);
    GuardedMatrix counted(1, rows, random);
    for (std::size_t i = 0; i < rows; ++i) counted[0][i] = static_cast<float>(random.below(2));
    GuardedMatrix actual(5, rows, random);
    Matrix expected(5, rows);
    expect_sums(squared_error_loss(values, targets, counted[0], 0.7F, actual), rows, [&](std::size_t i) {
      return scalar::squared_error_loss(values, targets, counted[0], 0.7F, expected, i);
    });
    EXPECT_TRUE(matches(actual, expected, 1e-6));
  }
}

TEST_P(Losses, ValueLossMatchesItsTwinWithAndWithoutAClip) {
  Random random(6);
  for (const float clip : {0.0F, 0.5F}) {
    for (const std::size_t rows : awkward_sizes) {
      const GuardedMatrix values(1, rows, random);
      const GuardedMatrix returns(1, rows, random);
      const GuardedMatrix old(1, rows, random);
      const LossSettings settings{.weight = 0.7F, .clip = clip};
      GuardedMatrix actual(1, rows, random);
      Matrix expected(1, rows);
      expect_sums(value_loss(values, returns[0], old[0], settings, actual), rows,
                  [&](std::size_t i) { return scalar::value_loss(values, returns[0], old[0], settings, expected, i); });
      EXPECT_TRUE(matches(actual, expected, 1e-6));
    }
  }
}

}  // namespace
}  // namespace rollick::kernels
