// The native backend's hand-written passes against LibTorch's operators and autograd.

#include <gtest/gtest.h>

#include "support/bodies.h"
#include "support/items.h"
#include "support/objectives.h"
#include "support/targets.h"
#include "support/unrolls.h"
#include "torch/on_each_device.h"

namespace rollick {
namespace {

void expect_same_learning(const Sample& sample, const Device& device, const Device& recomputing,
                          std::size_t shard_rows = 100) {
  const SampleTrainer ours(sample, native_device(), 1, shard_rows);
  const SampleTrainer theirs(sample, device, 2, shard_rows);
  ours.add_gradient();
  theirs.add_gradient();
  const UpdateStats expected = ours->finish();
  const UpdateStats actual = theirs->finish();
  EXPECT_EQ(actual.rows, expected.rows);
  for (std::size_t i = 0; i < expected.sums.size(); ++i) {
    for (const auto sum : {&LossSums::loss, &LossSums::entropy, &LossSums::kl, &LossSums::clipped, &LossSums::rows})
      EXPECT_NEAR(actual.sums.at(i).*sum, expected.sums[i].*sum, 1e-3 * (1 + std::abs(expected.sums[i].*sum)))
          << "loss " << i;
  }
  const std::vector<float> gradient = ours->take_gradient();
  EXPECT_TRUE(same_gradient(sample.spec, theirs->take_gradient(), gradient));
  EXPECT_TRUE(same_gradient(sample.spec, SampleTrainer(sample, recomputing, 1, shard_rows).gradient(), gradient))
      << "recomputed";
}

/// A large epsilon keeps Adam from blowing up the rounding of gradients that should be zero.
void expect_same_steps(const Sample& sample, const Device& device, std::size_t shard_rows = 100) {
  const SampleTrainer ours(sample, native_device(), 1, shard_rows);
  const SampleTrainer theirs(sample, device, 1, shard_rows);
  for (const SampleTrainer* trainer : {&ours, &theirs}) {
    for (int step = 1; step <= 4; ++step) {
      trainer->add_gradient();
      (*trainer)->step({.learning_rate = 0.01 / step, .epsilon = 1e-3, .max_gradient_norm = 0.5}, 0);
    }
  }
  const double norm = ours->finish().norm;
  EXPECT_NEAR(theirs->finish().norm, norm, 1e-3 * norm);
  EXPECT_EQ(theirs->state().steps, 4);
  EXPECT_NE(theirs->parameters(), sample.parameters);
  for (const auto part : {&OptimizerState::parameters, &OptimizerState::first_moments, &OptimizerState::second_moments})
    EXPECT_TRUE(all_close(as_row(ours->state().*part), as_row(theirs->state().*part), 1e-4));
}

void expect_same_layers(const Device& device, const Device& recomputing, Range seeds) {
  for (const std::string& kind : learning_kinds) {
    for (std::uint64_t seed = seeds.first; seed < seeds.end(); ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", kind, seed));
      Random random(seed);
      const NetworkOptions options = random_network(kind, random);
      const Sample sample = ppo_sample(options, between(random, 2, 130), random);
      Matrix apart = sample.dataset;  // Inference takes one step from a state that it is given.
      for (std::size_t row = 0; row < apart.rows() && sample.spec.state_size() > 0; ++row)
        apart[row][sample.inputs().columns - 1] = 0;
      const ConstMatrixView inputs = apart.view().left(sample.inputs().columns);
      EXPECT_TRUE(all_close(sample.outputs(device, inputs), sample.outputs(native_device(), inputs), 1e-4));
      expect_same_learning(sample, device, recomputing);
    }
  }
}

const ComputeOptions with_recomputing{.precision = "fp32", .recompute = true};

ROLLICK_SUITE_ON_EACH_TARGET(NativeKernels);
ROLLICK_SUITE_ON_EACH_DEVICE(Agreement);

TEST_P(NativeKernels, AgreeWithTorchInTheOutputsAndGradientsOfEveryLayerAtRandomShapes) {
  expect_same_layers(find_device("torch-cpu"), find_device("torch-cpu", with_recomputing), {0, 6});
}

TEST_P(Agreement, InEveryLayer) { expect_same_layers(device(), device(with_recomputing), {6, 2}); }

TEST_P(Agreement, InEachActivationThatIsNotFused) {
  Random random(3);
  for (const char* activation : {"leaky_relu", "elu", "sigmoid", "silu", "gelu", "gelu_tanh", "softplus", "mish"}) {
    SCOPED_TRACE(activation);
    NetworkOptions options = random_network("dense", random);
    options.activation = activation;
    expect_same_learning(ppo_sample(options, 70, random), device(), device(with_recomputing));
  }
}

TEST_P(Agreement, OverSeveralStepsOfAdam) {
  Random random(1);
  expect_same_steps(ppo_sample(random_network("dense", random), 150, random), device());
}

TEST_P(Agreement, InMuZerosUnroll) {
  Random random(2);
  for (const std::string& variant : unroll_variants) {
    SCOPED_TRACE(variant);
    const MuZeroNetworks networks = small_networks(variant);
    Sample sample{networks.unrolled, {}, networks.losses, Matrix(3 * batch_norm_rows, networks.columns.count)};
    sample.draw_parameters(random);
    fill_unrolls(networks, sample.dataset, random);
    expect_same_learning(sample, device(), device(with_recomputing), 2 * batch_norm_rows);
    if (variant == "batch_norm") expect_same_steps(sample, device(), 2 * batch_norm_rows);
  }
}

TEST_P(Agreement, InTheLossesAndGroupsOfTheOffPolicyAlgorithms) {
  const ActionSpace mixed = ActionSpace::mixed({3, 2}, {0}, {5});
  for (const ObjectiveSample& sample : {ObjectiveSample(make_sac, two_reals, "sac.critic_layer_norm=true"),
                                        {make_td3, two_reals, "td3.priority_exponent=1 network.residual_blocks=1"},
                                        {make_dqn, ActionSpace::discrete(9), "network.activation=relu"},
                                        {make_clone, mixed, ""},
                                        {make_iql, mixed, ""}}) {
    expect_same_learning(sample, device(), device(with_recomputing));
    const SampleTrainer ours(sample, native_device(), 1, 100);
    const SampleTrainer theirs(sample, device(), 1, 100);
    for (const SampleTrainer* trainer : {&ours, &theirs}) {
      for (int step = 1; step <= 6; ++step) {
        std::vector<GroupStep> steps;
        for (const auto& [parameters, target, with_actor] : sample.objective.groups) {
          if (with_actor && step % 2 == 0) continue;
          steps.push_back({parameters,
                           {.learning_rate = 0.01 / step, .epsilon = 1e-3, .max_gradient_norm = 0.5},
                           with_actor ? (step + 1) / 2 : step,
                           target,
                           target > 0 && step % 3 > 0 ? 0.3F : 0});
        }
        trainer->add_gradient();
        (*trainer)->step_groups(steps);
      }
      (*trainer)->finish();
    }
    EXPECT_NE(theirs->parameters(), sample.parameters);
    EXPECT_TRUE(all_close(as_row(ours->parameters()), as_row(theirs->parameters()), 1e-4));
  }
}

TEST_P(Agreement, InScoringItemsAndEncodingCategories) {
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
  expect_same_learning(sample, device(), device(with_recomputing));
  const auto scores = [&sample](const Device& where) {
    std::vector<float> logits(sample.items.view().count());
    where.make_inference(sample.spec, sample.parameters, {"policy"})
        ->run_items(sample.inputs(), sample.items.view(), {}, logits);
    return logits;
  };
  EXPECT_TRUE(all_close(as_row(scores(native_device())), as_row(scores(device())), 1e-4));
}

}  // namespace
}  // namespace rollick
