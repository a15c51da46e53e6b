#include <gtest/gtest.h>

#include <numeric>

#include "learn/muzero/networks.h"
#include "nn/folding.h"
#include "nn/native/native.h"
#include "search/planner.h"
#include "support/matrices.h"
#include "support/reference_network.h"
#include "support/unrolls.h"

namespace rollick {
namespace {

/// Random parameters, and a group of random rows.
class Unrolled : public testing::TestWithParam<std::string> {
 public:
  Unrolled() {
    for (float& value : parameters) value += static_cast<float>(random.uniform(-0.4, 0.4));
    fill_unrolls(networks, rows, random);
    held = reference::Network(networks.unrolled, parameters).forward(rows, true);
    std::iota(indices.begin(), indices.end(), 0);
    backend = native::make_backend(networks.unrolled, parameters, threads, collective);
    backend->set_dataset(rows);
  }

  std::vector<LossSums> gradients() {
    backend->add_gradient(std::array{std::span<const std::uint32_t>(indices)}, networks.losses);
    return backend->finish().sums;
  }

  double loss_of(const reference::Network& network) const {
    const auto values = network.forward(rows, true);
    double total = 0;
    for (const Loss& loss : networks.losses) {
      for (std::size_t row = 0; row < rows.rows(); ++row)
        total += loss.settings.weight * (loss.kind == Loss::Kind::squared_error
                                             ? reference::squared_error(loss, values[row], held[row], rows[row])
                                             : reference::cross_entropy(loss, values[row], rows[row]));
    }
    return total;
  }

  Random random;
  MuZeroNetworks networks = small_networks(GetParam());
  std::vector<float> parameters = initial_parameters(networks.unrolled, 1);
  Matrix rows{batch_norm_rows, networks.columns.count};
  std::vector<std::uint32_t> indices = std::vector<std::uint32_t>(batch_norm_rows);
  std::vector<std::vector<reference::Values>> held;
  ThreadPool threads{1};
  Collective collective{threads};
  std::unique_ptr<Backend> backend;
};

INSTANTIATE_TEST_SUITE_P(With, Unrolled, testing::ValuesIn(unroll_variants),
                         [](const auto& variant) { return variant.param; });

TEST_P(Unrolled, ItsGradientMatchesFiniteDifferences) {
  reference::Network network(networks.unrolled, parameters);
  const std::vector<LossSums> sums = gradients();
  double loss = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) loss += networks.losses[i].settings.weight * sums[i].loss;
  EXPECT_NEAR(loss, loss_of(network), 1e-4);
  const std::vector<float> gradient = backend->take_gradient();
  for (const Parameter& parameter : networks.unrolled.parameters()) {
    if (parameter.name.starts_with("encoder")) continue;  // Its choice has no slope, and is passed straight through.
    for (int trial = 0; trial < 3; ++trial) {
      const std::size_t i =
          parameter.offset + static_cast<std::size_t>(random.below(static_cast<int>(parameter.range().count)));
      constexpr double step = 1e-6;
      network.parameters[i] = parameters[i] + step;
      const double above = loss_of(network);
      network.parameters[i] = parameters[i] - step;
      EXPECT_NEAR(gradient[i], (above - loss_of(network)) / (2 * step), 2e-5) << parameter.name;
      network.parameters[i] = parameters[i];
    }
  }
}

TEST_P(Unrolled, AStoredPolicyStepsAsTheUnrollDoes) {
  const Policy policy = parse_policy(serialize(networks.policy(parameters, "")), "test");
  const std::vector<float> restored = networks.parameters_in(policy, 1);
  for (const Parameter& parameter : networks.unrolled.parameters()) {
    const auto first = static_cast<std::ptrdiff_t>(parameter.offset);
    const auto end = static_cast<std::ptrdiff_t>(parameter.range().end());
    EXPECT_EQ(std::equal(restored.begin() + first, restored.begin() + end, parameters.begin() + first),
              !parameter.name.starts_with("decoder"))
        << parameter.name;
  }
  const Network& dynamics = model_of(policy).dynamics;
  EXPECT_FALSE(fold_batch_norms(dynamics.spec, dynamics.parameters).spec.has_batch_norm());
  const std::size_t latent = networks.shape.latent;
  Matrix step(1, networks.shape.step_width());
  native::make_inference(policy.network, policy.parameters, {"latent"})->run_by_row(rows.view().top(1).left(3), step);
  step[0][latent] = rows[0][networks.columns.stages[1].event];
  std::copy_n(rows[0] + networks.columns.no_code.first, networks.columns.no_code.count, step[0] + latent + 1);
  const std::vector<reference::Values> expected = reference::Network(networks.unrolled, parameters).forward(rows[0]);
  for (const auto& [name, width] : networks.shape.outputs()) {
    Matrix actual(1, width);
    native::make_inference(dynamics.spec, dynamics.parameters, {name})->run_by_row(step, actual);
    for (std::size_t j = 0; j < width; ++j)
      EXPECT_NEAR(actual[0][j], expected[networks.unrolled.output(name + ".1")][j], 1e-4) << name;
  }
}

class BatchNorm : public Unrolled {};
INSTANTIATE_TEST_SUITE_P(With, BatchNorm, testing::Values("batch_norm"));

TEST_P(BatchNorm, InferenceTakesOverTheStatisticsOfTraining) {
  for (int update = 0; update < 3; ++update) {
    gradients();
    backend->step({.learning_rate = 0}, 0);
  }
  const Policy policy = networks.policy(backend->parameters(), "");
  Matrix latents(rows.rows(), networks.shape.latent);
  native::make_inference(policy.network, policy.parameters, {"latent"})->run_by_row(rows.view().left(3), latents);
  const auto expected = reference::Network(networks.unrolled, parameters).forward(rows, true);
  for (std::size_t row = 0; row < rows.rows(); ++row)
    EXPECT_NEAR(latents[row][0], expected[row][networks.unrolled.output("latent.0")][0], 1e-4);
}

TEST(Support, ANumberComesBackFromItsBins) {
  for (const bool squashed : {false, true}) {
    const Support support(21, 300, squashed);
    for (const float value : {-1000.0F, -300.0F, -7.25F, 0.0F, 0.01F, 3.0F, 299.0F, 300.0F}) {
      Matrix bins(1, 21);
      support.write(value, bins[0]);
      EXPECT_LE(std::count_if(bins[0], bins[0] + 21, [](float share) { return share != 0; }), 2);
      for (float& share : bins.view().row(0)) share = std::log(share + 1e-20F);
      EXPECT_NEAR(support.read(bins[0]), std::max(value, -300.0F), 1e-3);
    }
  }
  Matrix bins(1, 3);
  Support(3, 8, true).write(3, bins[0]);
  EXPECT_NEAR(bins[0][2], 1.003 / 2.008, 1e-6);
}

}  // namespace
}  // namespace rollick
