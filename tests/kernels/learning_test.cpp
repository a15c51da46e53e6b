#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/adam_scalar.h"
#include "kernels/advantages_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Advantages);
ROLLICK_SUITE_ON_EACH_TARGET(Adam);

/// The definition itself: a discounted sum of the one-step errors up to the end of the episode or of the rollout.
void define_advantages(const Trajectories& rollout, float gamma, float lambda, MatrixView advantages) {
  for (std::size_t env = 0; env < advantages.columns; ++env) {
    for (std::size_t start = 0; start < advantages.rows; ++start) {
      double sum = 0;
      double weight = 1;
      for (std::size_t t = start; t < advantages.rows; ++t, weight *= double{gamma} * lambda) {
        const bool ended = rollout.continues[t][env] == 0;
        const double next = ended ? rollout.final_values[t][env] : rollout.values[t + 1][env];
        sum += weight * (rollout.rewards[t][env] + gamma * next - rollout.values[t][env]);
        if (ended) break;
      }
      advantages[start][env] = static_cast<float>(sum);
    }
  }
}

TEST_P(Advantages, MatchTheBruteForceSumAcrossEndsAndTimeLimits) {
  Random random(1);
  for (const std::size_t steps : {1U, 2U, 7U, 65U}) {
    for (const std::size_t envs : awkward_sizes) {
      const GuardedMatrix rewards(steps, envs, random);
      const GuardedMatrix values(steps + 1, envs, random);
      GuardedMatrix continues(steps, envs, random);
      GuardedMatrix final_values(steps, envs, random);
      for (std::size_t t = 0; t < steps; ++t) {
        for (std::size_t env = 0; env < envs; ++env) {
          const int outcome = random.below(8);
          continues[t][env] = outcome > 1 ? 1 : 0;
          if (outcome != 0) final_values[t][env] = 0;
        }
      }
      for (const auto& [gamma, lambda] : {std::pair{0.99F, 0.95F}, {1, 1}, {0.9F, 0}, {0, 1}}) {
        GuardedMatrix actual(steps, envs, random);
        Matrix expected(steps, envs);
        estimate_advantages({rewards, values, continues, final_values}, gamma, lambda, actual);
        define_advantages({rewards, values, continues, final_values}, gamma, lambda, expected);
        ASSERT_TRUE(matches(actual, expected, 1e-5));
        Matrix twin(steps, envs);
        for (std::size_t env = 0; env < envs; ++env)
          scalar::estimate_advantages({rewards, values, continues, final_values}, gamma, lambda, twin, env);
        ASSERT_TRUE(all_close(twin, expected, 1e-5));
      }
    }
  }
}

TEST_P(Advantages, BootstrapFromTheFinalObservationAtATimeLimitAndFromNothingAtAnEnd) {
  const auto row = [](std::array<float, 3> going_ended_truncated) {
    Matrix matrix(1, 3);
    std::copy(going_ended_truncated.begin(), going_ended_truncated.end(), matrix[0]);
    return matrix;
  };
  Matrix values(2, 3);
  std::fill_n(values[0], 3, 2.0F);
  std::fill_n(values[1], 3, 100.0F);
  Matrix advantages(1, 3);
  estimate_advantages({row({1, 1, 1}), values, row({1, 0, 0}), row({0, 0, 10})}, 0.5F, 0.9F, advantages);
  EXPECT_TRUE(all_close(advantages, row({1 + 50 - 2, 1 - 2, 1 + 5 - 2}), 0));
}

TEST_P(Advantages, MomentsMatchTheirTwinEvenFarFromZero) {
  Random random(2);
  for (const double centre : {0.0, 1e4}) {
    for (const std::size_t count : awkward_sizes) {
      const GuardedMatrix values(1, count, random, centre - 1, centre + 1);
      const Moments actual = moments_of(values.view().row(0));
      const Moments expected = scalar::moments_of(values.view().row(0));
      EXPECT_EQ(actual.count, expected.count);
      EXPECT_NEAR(actual.mean, expected.mean, 1e-6);
      EXPECT_NEAR(actual.variance(), expected.variance(), 1e-6);
    }
  }
  EXPECT_EQ(moments_of({}).count, 0);
}

TEST_P(Advantages, EqualValuesHaveNoVariance) {
  Random random(3);
  for (const float value : {0.0F, 0.1F, -1234.567F}) {
    for (const std::size_t count : {1U, 3U, 17U, 130U, 10'001U, 100'003U}) {
      const GuardedMatrix values(1, count, random, value, value);
      const Moments moments = moments_of(values.view().row(0));
      EXPECT_EQ(moments.mean, value) << count;
      EXPECT_EQ(moments.variance(), 0) << count << " of " << value;
    }
  }
}

TEST_P(Adam, PartsAreSummedInOrderAndOnlyInTheRange) {
  Random random(4);
  const GuardedMatrix parts(5, 160, random);
  const std::vector<const float*> pointers{parts[0], parts[1], parts[2], parts[3], parts[4]};
  for (const std::size_t count : {0U, 1U, 5U}) {
    for (const Range range : {Range{0, 160}, Range{16, 48}, Range{32, 0}}) {
      GuardedMatrix actual(1, 160, random);
      GuardedMatrix expected = actual;
      const double squares = scalar::sum_in_order(std::span(pointers).first(count), range, expected[0]);
      EXPECT_NEAR(sum_in_order(std::span(pointers).first(count), range, actual[0]), squares, 1e-5 * squares);
      EXPECT_TRUE(matches(actual, expected, 0));
    }
  }
}

/// The rows of `state` are the parameters and the two moments.
AdamArrays arrays_of(MatrixView state, const float* gradient) { return {state[0], gradient, state[1], state[2]}; }

TEST_P(Adam, MatchesItsTwinOverManyStepsWithAndWithoutClipping) {
  Random random(5);
  constexpr Range range{16, 48};
  for (const double limit : {0.0, 0.5, 1e3}) {
    const AdamSettings settings{.learning_rate = 0.01, .epsilon = 1e-2, .max_gradient_norm = limit};
    GuardedMatrix actual(3, 80, random, 0, 0);
    fill_uniform(actual.view().top(1), random);
    GuardedMatrix expected = actual;
    for (std::int64_t step = 1; step <= 50; ++step) {
      const GuardedMatrix gradient(1, 80, random);
      const double norm = random.uniform(0.1, 5);
      adam(arrays_of(actual, gradient[0]), range, settings, step, norm);
      scalar::adam(arrays_of(expected, gradient[0]), range, settings, step, norm);
      ASSERT_TRUE(matches(actual, expected, 2e-6)) << "step " << step << ", limit " << limit;
    }
  }
}

TEST_P(Adam, TheFirstStepIsTheLearningRateAgainstTheGradientsSign) {
  Matrix state(3, vector_floats);
  Matrix gradient(1, vector_floats);
  gradient[0][0] = 30;
  gradient[0][1] = -40;
  adam(arrays_of(state, gradient[0]), {0, vector_floats}, {.learning_rate = 0.25, .max_gradient_norm = 5}, 1, 50);
  EXPECT_TRUE(all_close(state.view().top(1).left(3), as_row(std::array{-0.25F, 0.25F, 0.0F}), 1e-6));
  EXPECT_NEAR(state[1][0], 0.1 * 3, 1e-6);
  EXPECT_NEAR(state[2][1], 0.001 * 4 * 4, 1e-8);
}

}  // namespace
}  // namespace rollick::kernels
