// The native backend's hand-written passes against LibTorch's operators and autograd.

#include <gtest/gtest.h>

#include "support/bodies.h"
#include "support/items.h"
#include "support/targets.h"
#include "support/unrolls.h"

namespace rollick {
namespace {

const Device& torch_device() { return find_device("torch-cpu"); }

void expect_same_learning(const Sample& sample, std::size_t shard_rows = 100) {
  const SampleTrainer ours(sample, native_device(), 1, shard_rows);
  const SampleTrainer theirs(sample, torch_device(), 2, shard_rows);
  const std::span<const LossSums> sums = ours.add_gradient();
  const std::span<const LossSums> expected_sums = theirs.add_gradient();
  for (std::size_t i = 0; i < sums.size(); ++i) {
    for (const auto sum : {&LossSums::loss, &LossSums::entropy, &LossSums::kl, &LossSums::clipped, &LossSums::rows})
      EXPECT_NEAR(sums[i].*sum, expected_sums[i].*sum, 1e-3 * (1 + std::abs(expected_sums[i].*sum))) << "loss " << i;
  }
  const std::vector<float> expected = theirs->take_gradient();
  EXPECT_TRUE(same_gradient(sample.spec, ours->take_gradient(), expected));
  EXPECT_TRUE(
      same_gradient(sample.spec, SampleTrainer(sample, torch_device(), 1, shard_rows, true).gradient(), expected))
      << "recomputed";
}

/// A large epsilon keeps Adam from blowing up the rounding of gradients that should be zero.
void expect_same_steps(const Sample& sample, std::size_t shard_rows = 100) {
  const SampleTrainer ours(sample, native_device(), 1, shard_rows);
  const SampleTrainer theirs(sample, torch_device(), 1, shard_rows);
  const AdamSettings settings{.learning_rate = 0.01, .epsilon = 1e-3, .max_gradient_norm = 0.5};
  for (int step = 0; step < 3; ++step) {
    ours.add_gradient();
    theirs.add_gradient();
    const double norm = theirs->apply(settings);
    EXPECT_NEAR(ours->apply(settings), norm, 1e-3 * norm);
  }
  EXPECT_NE(theirs->parameters(), sample.parameters);
  for (const auto part : {&OptimizerState::parameters, &OptimizerState::first_moments, &OptimizerState::second_moments})
    EXPECT_TRUE(all_close(as_row(ours->state().*part), as_row(theirs->state().*part), 1e-4));
}

ROLLICK_SUITE_ON_EACH_TARGET(AgreesWithTorch);

TEST_P(AgreesWithTorch, InTheOutputsAndGradientsOfEveryLayerAtRandomShapes) {
  for (const std::string& kind : body_kinds) {
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", kind, seed));
      Random random(seed);
      const NetworkOptions options = random_network(kind, random);
      const Sample sample = ppo_sample(options, between(random, 2, 130), random);
      Matrix apart = sample.dataset;  // Inference takes one step from a state that it is given.
      for (std::size_t row = 0; row < apart.rows() && sample.spec.state_size() > 0; ++row)
        apart[row][sample.inputs().columns - 1] = 0;
      const ConstMatrixView inputs = apart.view().left(sample.inputs().columns);
      EXPECT_TRUE(all_close(sample.outputs(native_device(), inputs), sample.outputs(torch_device(), inputs), 1e-4));
      expect_same_learning(sample);
    }
  }
}

TEST_P(AgreesWithTorch, OverSeveralStepsOfAdam) {
  Random random(1);
  expect_same_steps(ppo_sample(random_network("dense", random), 150, random));
}

TEST_P(AgreesWithTorch, InMuZerosUnroll) {
  Random random(2);
  for (const std::string& variant : unroll_variants) {
    SCOPED_TRACE(variant);
    const MuZeroNetworks networks = small_networks(variant);
    Sample sample{networks.unrolled, {}, networks.losses, Matrix(3 * batch_norm_rows, networks.columns.count)};
    sample.draw_parameters(random);
    fill_unrolls(networks, sample.dataset, random);
    expect_same_learning(sample, 2 * batch_norm_rows);
    if (variant == "batch_norm") expect_same_steps(sample, 2 * batch_norm_rows);
  }
}

TEST_P(AgreesWithTorch, InScoringItemsAndEncodingCategories) {
  constexpr std::size_t rows = 70;
  Random random(3);
  const EnvSpec env{{Field::discrete("kind", 3)}, ActionSpace::discrete(1)};
  Sample sample{item_scorer({.hidden = {5, 7}, .layer_norm = true, .residual_blocks = 1}, env, 11)};
  sample.draw_parameters(random);
  sample.losses = {{Loss::Kind::item_policy, {sample.spec.output("policy")}, {1, 1}, 2, 3, {}, {}, {1, 0.2F, 0.3F}},
                   {Loss::Kind::value, {sample.spec.output("value")}, {4, 1}, 2}};
  sample.items = random_items(rows, 9, 11, random);
  sample.dataset = random_matrix(rows, 5, random);
  for (std::size_t row = 0; row < rows; ++row) {
    sample.dataset[row][0] = static_cast<float>(random.below(3));
    sample.dataset[row][1] = static_cast<float>(random.below(static_cast<int>(sample.items.view().of_row(row).count)));
    sample.dataset[row][2] -= 1;
  }
  expect_same_learning(sample);
  const auto scores = [&sample](const Device& device) {
    std::vector<float> logits(sample.items.view().count());
    device.make_inference(sample.spec, sample.parameters, {"policy"})
        ->run_items(sample.inputs(), sample.items.view(), {}, logits);
    return logits;
  };
  EXPECT_TRUE(all_close(as_row(scores(native_device())), as_row(scores(torch_device())), 1e-4));
}

}  // namespace
}  // namespace rollick
