#include "policy/actor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "rollick/error.h"
#include "support/errors.h"
#include "support/matrices.h"

namespace rollick {
namespace {

/// Gives each row the same outputs.
class FixedOutputs final : public Inference {
 public:
  explicit FixedOutputs(std::vector<float> values) : values_(std::move(values)) {}

  void run_items(ConstMatrixView inputs, const Items& /*items*/, MatrixView outputs,
                 std::span<float> /*scores*/) override {
    run(inputs, outputs);
  }
  void run_by_row(ConstMatrixView inputs, MatrixView outputs) override {
    for (std::size_t row = 0; row < inputs.rows; ++row) std::ranges::copy(values_, outputs[row]);
  }

  void run(ConstMatrixView inputs, MatrixView outputs) override {
    ASSERT_EQ(outputs.rows, values_.size());
    for (std::size_t i = 0; i < values_.size(); ++i) std::fill_n(outputs[i], inputs.rows, values_[i]);
  }

 private:
  std::vector<float> values_;
};

EnvSpec env_with(const ActionSpace& actions) { return {{Field::real("x", {-9}, {9})}, actions}; }

struct Acting {
  Acting(const ActionSpace& actions, const std::vector<float>& outputs, std::size_t rows, std::size_t extra = 0)
      : actor(env_with(actions), off, std::make_unique<FixedOutputs>(outputs), rows, extra), observations(rows, 1) {
    for (std::size_t row = 0; row < rows; ++row) randoms.emplace_back(1, row);
  }

  void sample(ConstMatrixView masks = {}) { actor.act(observations, masks, randoms); }
  void take_likeliest(ConstMatrixView masks = {}) { actor.act(observations, masks, {}); }

  Normalizer off;
  Actor actor;
  Matrix observations;
  std::vector<Random> randoms;
};

TEST(Actor, SamplesEachPartIndependentlyAndAddsTheirLogProbabilities) {
  constexpr std::size_t rows = 20'001;
  const std::vector<float> shares{0.25F, 0.75F, 0.5F, 0.2F, 0.3F};
  std::vector<float> logits(shares.size());
  std::transform(shares.begin(), shares.end(), logits.begin(), [](float share) { return std::log(share) + 3; });
  Acting acting(ActionSpace::multi_discrete({2, 3}), logits, rows);
  acting.sample();
  acting.sample();
  std::array<std::array<double, 3>, 2> seen{};
  for (std::size_t row = 0; row < rows; ++row) {
    const auto first = static_cast<std::size_t>(acting.actor.actions()[row][0]);
    const auto second = static_cast<std::size_t>(acting.actor.actions()[row][1]);
    seen.at(first).at(second) += 1.0 / rows;
    ASSERT_NEAR(acting.actor.log_probabilities()[row], std::log(shares[first] * shares[2 + second]), 1e-5);
  }
  for (std::size_t i = 0; i < 6; ++i) EXPECT_NEAR(seen[i / 3][i % 3], shares[i / 3] * shares[2 + i % 3], 0.015);
}

TEST(Actor, EachRowKeepsToItsOwnMask) {
  constexpr std::size_t rows = 203;
  Acting acting(ActionSpace::multi_discrete({2, 4}), {50, 0, 1, 1, 1, 1}, rows);
  Matrix masks(rows, 6, Matrix::Rows::tight);
  for (std::size_t row = 0; row < rows; ++row) masks[row][1] = masks[row][2 + row % 3] = masks[row][5] = 1;
  acting.sample(masks);
  for (std::size_t row = 0; row < rows; ++row) {
    EXPECT_EQ(acting.actor.actions()[row][0], 1);
    EXPECT_EQ(masks[row][2 + static_cast<std::size_t>(acting.actor.actions()[row][1])], 1);
    EXPECT_NEAR(acting.actor.log_probabilities()[row], std::log(0.5), 1e-6);
  }
}

TEST(Actor, WithoutGeneratorsItTakesTheLikeliestLegalChoice) {
  Acting acting(ActionSpace::discrete(3), {1, 3, 2, 42}, 2, 1);
  Matrix masks(2, 3);
  masks[0][0] = masks[0][1] = masks[0][2] = masks[1][0] = masks[1][2] = 1;
  acting.take_likeliest(masks);
  EXPECT_EQ(acting.actor.actions()[0][0], 1);
  EXPECT_EQ(acting.actor.actions()[1][0], 2);
  acting.sample(masks);
  EXPECT_EQ(acting.actor.last_output()[1], 42);
}

TEST(Actor, ARowsActionDependsOnlyOnItsOwnGenerator) {
  for (const ActionSpace& actions : {ActionSpace::multi_discrete({2, 2}), ActionSpace::box({-9, -9}, {9, 9})}) {
    Acting few(actions, {0, 0, 0, 0}, 19);
    Acting many(actions, {0, 0, 0, 0}, 70);
    few.sample();
    many.sample();
    EXPECT_TRUE(all_close(few.actor.actions(), many.actor.actions().top(19), 0));
  }
}

TEST(Actor, ClipsTheActionToABoxButNotTheSampleOrItsDensity) {
  constexpr std::size_t rows = 10'001;
  const std::array means{0.5F, -100.0F};
  const std::array deviations{2.0F, 0.5F};
  Acting acting(ActionSpace::box({-1, -INFINITY}, {1, INFINITY}),
                {means[0], means[1], std::log(deviations[0]), std::log(deviations[1])}, rows);
  acting.sample();
  const ConstMatrixView samples = acting.actor.samples();
  std::array<Moments, 2> moments;
  for (std::size_t row = 0; row < rows; ++row) {
    ASSERT_EQ(acting.actor.actions()[row][0], std::clamp(samples[0][row], -1.0F, 1.0F));
    ASSERT_EQ(acting.actor.actions()[row][1], samples[1][row]);
    double density = 1;
    for (std::size_t k = 0; k < 2; ++k) {
      const double z = (samples[k][row] - means[k]) / deviations[k];
      moments[k].add(z);
      density *= std::exp(-z * z / 2) / (deviations[k] * std::sqrt(2 * std::numbers::pi));
    }
    ASSERT_NEAR(acting.actor.log_probabilities()[row], std::log(density), 1e-4);
  }
  for (const Moments& standard : moments) {
    EXPECT_NEAR(standard.mean, 0, 0.04);
    EXPECT_NEAR(standard.variance(), 1, 0.06);
  }
}

TEST(Actor, WithoutGeneratorsItTakesTheClippedMean) {
  Acting acting(ActionSpace::box({-1, -1}, {1, 1}), {0.25F, -7, 3, 3}, 1);
  acting.take_likeliest();
  EXPECT_TRUE(all_close(acting.actor.actions(), as_row(std::array{0.25F, -1.0F}), 0));
}

TEST(Actor, AnOutputThatIsNotFiniteStopsIt) {
  for (const float bad : {NAN, INFINITY}) {
    Acting acting(ActionSpace::discrete(2), {0, bad}, 3);
    EXPECT_TRUE(mentions(message_of<Error>([&] { acting.sample(); }), "diverged"));
    EXPECT_TRUE(mentions(message_of<Error>([&] { acting.take_likeliest(); }), "diverged"));
  }
}

TEST(Actor, ADeviationTooLargeForAFloatStopsIt) {
  Acting acting(ActionSpace::box({-INFINITY}, {INFINITY}), {0, 100}, 3);
  EXPECT_TRUE(mentions(message_of<Error>([&] { acting.sample(); }), "diverged"));
}

TEST(Actor, TheNetworkSeesObservationsThroughTheNormalizerAsItIsNow) {
  Normalizer normalizer(std::vector<Moments>(1));
  Actor actor(env_with(ActionSpace::discrete(1)), normalizer, std::make_unique<FixedOutputs>(std::vector{0.0F}), 1);
  normalizer.merge(0, {10, 1, 40});
  Matrix observation(1, 1);
  observation[0][0] = 7;
  actor.act(observation, {}, {});
  EXPECT_FLOAT_EQ(actor.inputs()[0][0], 3);
}

std::vector<float> normalized(const Normalizer& normalizer, const std::vector<float>& values) {
  Matrix raw(1, values.size());
  Matrix scratch(2, values.size());
  std::copy(values.begin(), values.end(), raw[0]);
  const ConstMatrixView result = normalizer.apply(raw, scratch);
  EXPECT_EQ(result.rows, 1);
  return {result[0], result[0] + result.columns};
}

TEST(Normalizer, ChangesNothingWhenOffOrBeforeItHasData) {
  EXPECT_EQ(normalized(Normalizer(), {-50, 3}), (std::vector<float>{-50, 3}));
  EXPECT_EQ(normalized(Normalizer(std::vector<Moments>(2)), {-5, 3}), (std::vector<float>{-5, 3}));
}

TEST(Normalizer, StandardisesEachNumberByItsOwnMomentsAndClips) {
  const Normalizer normalizer({{4, 1, 16}, {4, -2, 1}, {4, 0, 4}}, 5);
  EXPECT_TRUE(all_close(as_row(normalized(normalizer, {4, -3, -99})), as_row(std::array{1.5F, -2.0F, -5.0F}), 1e-6));
}

TEST(Normalizer, ANumberThatNeverVariedBecomesZeroAndADepartureIsClipped) {
  Normalizer normalizer(std::vector<Moments>(2));
  for (std::size_t i = 0; i < 200; ++i) normalizer.merge(i % 2, {7, 1234.567F, 0});
  EXPECT_EQ(normalized(normalizer, {1234.567F, 1235}), (std::vector<float>{0, Normalizer::default_clip}));
}

}  // namespace
}  // namespace rollick
