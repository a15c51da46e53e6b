#include "support/items.h"

#include <gtest/gtest.h>

#include <numeric>

#include "nn/actor_critic.h"
#include "nn/native/native.h"
#include "policy/actor.h"
#include "rollick/error.h"
#include "support/matrices.h"

namespace rollick {
namespace {

class ItemScorer : public testing::Test {
 public:
  static constexpr std::size_t rows = 70;
  enum Column : std::size_t { observed, action, old, advantage, target, columns };

  ItemScorer() {
    for (float& value : parameters) value += static_cast<float>(random.uniform(-0.3, 0.3));
    for (std::size_t row = 0; row < rows; ++row)
      data[row][action] = static_cast<float>(random.below(static_cast<int>(lists.view().of_row(row).count)));
  }

  /// The objective, from forward passes alone.
  double loss_at(const std::vector<float>& point) const {
    Matrix values(1, rows);
    std::vector<float> logits(lists.view().count());
    native::make_inference(spec, point, {"policy", "value"})
        ->run_items(data.view().left(1), lists.view(), values, logits);
    double total = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span own = std::span(logits).subspan(lists.view().of_row(row).first, lists.view().of_row(row).count);
      double sum = 0;
      for (const double logit : own) sum += std::exp(logit);
      for (const double logit : own) total += 0.3 * std::exp(logit) / sum * (logit - std::log(sum));
      total -= data[row][advantage] *
               std::exp(double{own[static_cast<std::size_t>(data[row][action])]} - data[row][old]) / sum;
      total += std::pow(values[0][row] - data[row][target], 2);
    }
    return total;
  }

  Random random;
  EnvSpec env{{Field::real("x", {0}, {1})}, ActionSpace::discrete(1)};
  NetworkSpec spec = item_scorer({.hidden = {5, 7}, .layer_norm = true, .residual_blocks = 1}, env, 11);
  std::vector<float> parameters = initial_parameters(spec, 1);
  ItemLists lists = random_items(rows, 9, 11, random);
  Matrix data = random_matrix(rows, columns, random);
};

TEST_F(ItemScorer, ItsGradientMatchesFiniteDifferences) {
  ThreadPool threads(1);
  Collective collective(threads);
  const auto backend = native::make_backend(spec, parameters, threads, collective);
  backend->set_dataset(data);
  backend->set_items({&lists, 1}, rows);
  std::vector<std::uint32_t> indices(rows);
  std::iota(indices.rbegin(), indices.rend(), 0);
  const std::array losses{
      Loss{Loss::Kind::item_policy, {spec.output("policy")}, {action, 1}, old, advantage, {}, {}, {1, 100, 0.3F}},
      Loss{Loss::Kind::value, {spec.output("value")}, {target, 1}, old}};
  backend->add_gradient(std::array{std::span<const std::uint32_t>(indices)}, losses);
  const auto sums = backend->finish().sums;
  EXPECT_NEAR(sums[0].loss - 0.3 * sums[0].entropy + sums[1].loss, loss_at(parameters), 1e-3);
  const std::vector<float> gradient = backend->take_gradient();
  for (const Parameter& parameter : spec.parameters()) {
    const std::size_t i =
        parameter.offset + static_cast<std::size_t>(random.below(static_cast<int>(parameter.range().count)));
    constexpr float step = 2e-4F;  // Small enough that the pool seldom changes its choice.
    std::vector<float> above = parameters;
    std::vector<float> below = parameters;
    above[i] += step;
    below[i] -= step;
    EXPECT_NEAR(gradient[i], (loss_at(above) - loss_at(below)) / (2 * step), 0.02 + 0.01 * std::abs(gradient[i]))
        << parameter.name;
  }
}

TEST_F(ItemScorer, AnActorDrawsEachItemAsOftenAsItSays) {
  const Normalizer none;
  Actor actor(env, none, native::make_inference(spec, parameters, {"policy"}), rows);
  std::vector<Random> randoms;
  for (std::size_t row = 0; row < rows; ++row) randoms.emplace_back(row);
  const Items items = lists.view();
  std::vector<double> shares(items.count());
  std::vector<double> said(items.count());
  constexpr int draws = 600;
  for (int i = 0; i < draws; ++i) {
    actor.act(data.view().left(1), {}, randoms, items);
    for (std::size_t row = 0; row < rows; ++row) {
      const auto chosen = static_cast<std::size_t>(actor.actions()[row][0]);
      ASSERT_LT(chosen, items.of_row(row).count);
      shares[items.of_row(row).first + chosen] += 1.0 / draws;
      said[items.of_row(row).first + chosen] = std::exp(actor.log_probabilities()[row]);
    }
  }
  for (std::size_t item = 0; item < shares.size(); ++item) EXPECT_NEAR(shares[item], said[item], 0.08);
  EXPECT_THROW(actor.act(data.view().left(1), {}, randoms), Error);
}

TEST_F(ItemScorer, AGraphThatMixesUpItemsAndRowsIsRefused) {
  std::vector<std::size_t>& inputs = spec.layers[spec.output("policy")].inputs;
  std::swap(inputs[0], inputs[1]);
  EXPECT_THROW(spec.check(), InputError);
}

}  // namespace
}  // namespace rollick
