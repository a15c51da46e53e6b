#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "core/spaces.h"
#include "kernels/adam_scalar.h"
#include "nn/actor_critic.h"
#include "nn/native/native.h"
#include "policy/actor.h"
#include "rollick/error.h"
#include "support/errors.h"
#include "support/matrices.h"
#include "support/reference_network.h"
#include "support/targets.h"

namespace rollick {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Gradient);
ROLLICK_SUITE_ON_EACH_TARGET(NativeBackend);

constexpr std::size_t observation_width = 5;

NetworkSpec network(const NetworkOptions& options, const ActionSpace& actions) {
  return actor_critic(
      options,
      {{Field::real("x", std::vector(observation_width, -1.0F), std::vector(observation_width, 1.0F))}, actions});
}

/// A network, with no parameter at a special value, and rows for PPO's two losses.
struct Problem {
  Problem(NetworkSpec graph, const ActionSpace& actions, std::size_t rows, bool masked = false)
      : spec(std::move(graph)) {
    Random random(rows);
    for (const Parameter& parameter : spec.parameters()) {
      const double size = parameter.is_bias ? 0.3 : 1.5 / std::sqrt(static_cast<double>(parameter.rows));
      parameters.resize(parameter.range().end());
      fill_uniform({&parameters[parameter.offset], 1, parameter.range().count}, random, -size, size);
    }
    const Range action{observation_width + 4, action_size(actions)};
    Loss policy{.kind = Loss::Kind::policy,
                .target = action,
                .old = observation_width,
                .advantage = observation_width + 1,
                .mask = {action.end(), masked ? choice_count(actions) : 0},
                .choices = actions.choices,
                .settings = {0.7F, 0.2F, 0.3F, 0.1F, 1.5F}};
    for (const std::string& name : Actor::outputs_for(actions)) policy.outputs.push_back(spec.output(name));
    losses = {policy, {Loss::Kind::value, {spec.output("value")}, {observation_width + 2, 1}, observation_width + 3}};
    losses[1].settings.weight = 0.4F;

    dataset = Matrix(rows, policy.mask.end(), Matrix::Rows::tight);
    fill_uniform(dataset, random);
    const reference::Network exact(spec, parameters);
    for (std::size_t i = 0; i < rows; ++i) {
      float* row = dataset[i];
      for (std::size_t c = policy.mask.first; c < policy.mask.end(); ++c) row[c] = row[c] > 0 ? 1 : 0;
      for (std::size_t part = 0, first = policy.mask.first; part < actions.choices.size(); ++part) {
        const auto choice = static_cast<std::size_t>(random.below(actions.choices[part]));
        row[action.first + part] = static_cast<float>(choice);
        if (masked) row[first + choice] = 1;
        first += static_cast<std::size_t>(actions.choices[part]);
      }
      const double log_probability = reference::likelihood(policy, exact.forward(row), row).log_probability;
      row[policy.old] = static_cast<float>(log_probability + std::array{0.1, -0.4, -0.1, 0.4}[i % 4]);
      indices.push_back(static_cast<std::uint32_t>(rows - 1 - i));
    }
  }

  Problem(const NetworkOptions& options, const ActionSpace& actions, std::size_t rows = 11, bool masked = false)
      : Problem(network(options, actions), actions, rows, masked) {}

  std::vector<LossSums> exact_sums(const reference::Network& exact) const {
    std::vector<LossSums> sums(losses.size());
    for (std::size_t i = 0; i < dataset.rows(); ++i) {
      const auto values = exact.forward(dataset[i]);
      for (std::size_t k = 0; k < losses.size(); ++k) sums[k] += reference::row_loss(losses[k], values, dataset[i]);
    }
    return sums;
  }

  double objective(const reference::Network& exact) const {
    const std::vector<LossSums> sums = exact_sums(exact);
    double total = 0;
    for (std::size_t k = 0; k < losses.size(); ++k) {
      total += losses[k].settings.weight * (sums[k].loss - losses[k].settings.entropy_bonus * sums[k].entropy);
    }
    return total;
  }

  NetworkSpec spec;
  std::vector<float> parameters;
  std::vector<Loss> losses;
  Matrix dataset;
  std::vector<std::uint32_t> indices;
};

struct Trainer {
  explicit Trainer(const Problem& given, std::size_t thread_count = 1)
      : problem(given),
        threads(thread_count),
        collective(threads),
        backend(native::make_backend(problem.spec, problem.parameters, threads, collective)) {
    backend->set_dataset(problem.dataset);
  }

  std::vector<LossSums> add_gradient(Range rows, std::size_t shards = 1) const {
    std::vector<std::span<const std::uint32_t>> minibatch;
    for (std::size_t shard = 0; shard < shards; ++shard) {
      minibatch.emplace_back(problem.indices.data() + rows.part(shard, shards).first, rows.part(shard, shards).count);
    }
    backend->add_gradient(minibatch, problem.losses);
    return backend->finish().sums;
  }

  /// Returns the norm.
  double step(const AdamSettings& settings) const {
    backend->step(settings, 0);
    return backend->finish().norm;
  }

  /// Returns the losses and norms on the way.
  std::vector<double> train(int steps) const {
    std::vector<double> history;
    for (int i = 0; i < steps; ++i) {
      for (const LossSums& sums : add_gradient({0, problem.indices.size()}, 5)) history.push_back(sums.loss);
      history.push_back(step({.learning_rate = 0.01, .max_gradient_norm = 0.5}));
    }
    return history;
  }

  const Problem& problem;
  ThreadPool threads;
  Collective collective;
  std::unique_ptr<Backend> backend;
};

/// The backend's losses against the reference's, and its gradient against central differences of the reference.
void expect_exact_gradient(const Problem& problem) {
  const Trainer trainer(problem);
  const std::vector<LossSums> sums = trainer.add_gradient({0, problem.indices.size()});
  const std::vector<float> gradient = trainer.backend->take_gradient();
  reference::Network exact(problem.spec, problem.parameters);
  const std::vector<LossSums> exact_sums = problem.exact_sums(exact);
  const auto tolerance = [](double value) { return 1e-4 * std::max(1.0, std::abs(value)); };
  for (std::size_t k = 0; k < exact_sums.size(); ++k) {
    EXPECT_NEAR(sums[k].loss, exact_sums[k].loss, tolerance(exact_sums[k].loss));
    EXPECT_NEAR(sums[k].entropy, exact_sums[k].entropy, tolerance(exact_sums[k].entropy));
  }
  constexpr double step = 1e-6;
  for (const Parameter& parameter : problem.spec.parameters()) {
    const std::size_t checks = std::min<std::size_t>(parameter.range().count, 24);
    for (std::size_t check = 0; check < checks; ++check) {
      const std::size_t i = parameter.range().part(check, checks).end() - 1;
      exact.parameters[i] = problem.parameters[i] + step;
      const double above = problem.objective(exact);
      exact.parameters[i] = problem.parameters[i] - step;
      const double derivative = (above - problem.objective(exact)) / (2 * step);
      exact.parameters[i] = problem.parameters[i];
      ASSERT_NEAR(gradient[i], derivative, tolerance(derivative))
          << parameter.name << "[" << i - parameter.offset << "]";
    }
  }
}

ActionSpace box(std::size_t size) { return ActionSpace::box(std::vector(size, -1.0F), std::vector(size, 1.0F)); }

TEST_P(Gradient, OfSeparateTanhNetworks) { expect_exact_gradient({{.hidden = {7, 3}}, ActionSpace::discrete(2)}); }

TEST_P(Gradient, OfASharedReluNetwork) {
  expect_exact_gradient({{.hidden = {17, 9}, .activation = "relu", .shared = true}, ActionSpace::discrete(7)});
}

TEST_P(Gradient, WithNoHiddenLayers) {
  expect_exact_gradient({{.hidden = {}}, ActionSpace::discrete(3)});
  expect_exact_gradient({{.hidden = {}, .shared = true}, box(2)});
}

TEST_P(Gradient, AtOddWidths) {
  expect_exact_gradient({{.hidden = {130, 65, 1, 15}, .shared = true}, ActionSpace::discrete(17)});
}

TEST_P(Gradient, ThroughLayerNorm) {
  expect_exact_gradient({{.hidden = {17, 5}, .layer_norm = true}, ActionSpace::discrete(3)});
  expect_exact_gradient({{.hidden = {9}, .activation = "relu", .shared = true, .layer_norm = true}, box(1)});
}

TEST_P(Gradient, ThroughResidualBlocks) {
  expect_exact_gradient({{.hidden = {9}, .shared = true, .residual_blocks = 2}, ActionSpace::discrete(3)});
  expect_exact_gradient({{.hidden = {5}, .activation = "relu", .layer_norm = true, .residual_blocks = 2}, box(2)});
}

TEST_P(Gradient, OfMaskedChoices) { expect_exact_gradient({{.hidden = {7}}, ActionSpace::discrete(9), 11, true}); }

TEST_P(Gradient, OfSeveralChoicesAtOnce) {
  for (const bool masked : {false, true}) {
    expect_exact_gradient({{.hidden = {7}}, ActionSpace::multi_discrete({3, 1, 4}), 11, masked});
  }
}

TEST_P(Gradient, OfGaussians) { expect_exact_gradient({{.hidden = {7}}, box(7)}); }

TEST_P(Gradient, OfAClippedValue) {
  Problem problem({.hidden = {7}}, ActionSpace::discrete(2));
  problem.losses[1].settings.clip = 0.3F;
  expect_exact_gradient(problem);
}

TEST_P(Gradient, OfTheEntropyBonusAlone) {
  for (const ActionSpace& actions : {ActionSpace::multi_discrete({2, 3}), box(2)}) {
    Problem problem({.hidden = {7}}, actions);
    problem.losses[0].settings.advantage_scale = 0;
    expect_exact_gradient(problem);
  }
}

TEST_P(Gradient, OfOneLossAloneOrTwiceOnASharedTrunk) {
  const Problem both({.hidden = {7}, .shared = true}, ActionSpace::discrete(2));
  for (const Loss& loss : both.losses) {
    for (const std::size_t times : {1U, 2U}) {
      Problem problem = both;
      problem.losses.assign(times, loss);
      expect_exact_gradient(problem);
    }
  }
}

TEST_P(Gradient, OverSeveralTiles) { expect_exact_gradient({{.hidden = {7}, .shared = true}, box(2), 131}); }

TEST_P(Gradient, OfSharedParametersAndOfAnOutputThatFeedsOtherLayers) {
  for (const std::size_t width : {observation_width, std::size_t{9}}) {
    NetworkSpec spec;
    spec.add({LayerKind::input, "observation", {}, observation_width});
    std::size_t state =
        spec.add({LayerKind::dense, width == observation_width ? "step" : "first", {0}, width, Activation::tanh});
    for (int unroll = 0; unroll < 2; ++unroll) {
      const std::size_t next = spec.add({LayerKind::dense, "step", {state}, width});
      const std::size_t norm = spec.add({LayerKind::layer_norm, "norm", {next}, width, Activation::relu});
      state = spec.add({LayerKind::add, "sum", {norm, state}, width, Activation::tanh});
    }
    const std::size_t twice = spec.add({LayerKind::add, "twice", {state, state}, width});
    spec.outputs = {{"policy", state}, {"value", spec.add({LayerKind::dense, "value", {twice}, 1})}};
    spec.check();
    expect_exact_gradient({spec, ActionSpace::discrete(static_cast<int>(width)), 11});
  }
}

Problem deep_problem() { return {{.hidden = {65, 70}, .layer_norm = true, .residual_blocks = 1}, box(3), 150}; }

/// [means, log standard deviations and value, rows]
Matrix outputs_of(Inference& inference, const Problem& problem, Range rows) {
  Matrix outputs(7, rows.count);
  inference.run(problem.dataset.view().row_range(rows).left(observation_width), outputs);
  return outputs;
}

TEST_P(NativeBackend, InferenceMatchesTheReferenceAsTheParametersChange) {
  const Problem problem = deep_problem();
  const Trainer trainer(problem);
  const std::vector<std::string> names{"policy", "log_std", "value"};
  const auto inference = trainer.backend->inference(names);
  trainer.train(1);
  ASSERT_NE(trainer.backend->parameters(), problem.parameters);
  const reference::Network exact(problem.spec, trainer.backend->parameters());
  Matrix expected(7, 150);
  for (std::size_t i = 0; i < 150; ++i) {
    const auto values = exact.forward(problem.dataset[i]);
    std::size_t k = 0;
    for (const std::string& name : names) {
      for (const double value : values[problem.spec.output(name)]) expected[k++][i] = static_cast<float>(value);
    }
  }
  const Matrix actual = outputs_of(*inference, problem, {0, 150});
  EXPECT_TRUE(all_close(actual, expected, 1e-5));

  const auto fixed = native::make_inference(problem.spec, trainer.backend->parameters(), names);
  for (const Range rows : {Range{0, 150}, Range{149, 1}, Range{60, 7}}) {
    EXPECT_TRUE(all_close(outputs_of(*fixed, problem, rows), actual.view().column_range(rows), 0));
  }
}

TEST_P(NativeBackend, AccumulatedGradientsEqualThatOfOneLargeBatch) {
  const Problem problem = deep_problem();
  const Trainer trainer(problem);
  trainer.add_gradient({0, 150});
  const std::vector<float> whole = trainer.backend->take_gradient();
  trainer.add_gradient({0, 70}, 2);
  trainer.add_gradient({70, 3}, 5);
  trainer.add_gradient({73, 77}, 3);
  EXPECT_TRUE(all_close(as_row(trainer.backend->take_gradient()), as_row(whole), 1e-4));
  EXPECT_EQ(trainer.backend->take_gradient(), std::vector<float>(whole.size()));
  trainer.add_gradient({0, 150});
  EXPECT_EQ(trainer.backend->take_gradient(), whole);
}

TEST_P(NativeBackend, EachStepIsAdamOnTheClippedGradientAtTheCurrentParameters) {
  Problem problem = deep_problem();
  const Trainer trainer(problem);
  const AdamSettings settings{.learning_rate = 0.01, .epsilon = 1e-5, .max_gradient_norm = 0.5};
  for (std::int64_t step = 1; step <= 3; ++step) {
    OptimizerState expected = trainer.backend->state();
    problem.parameters = expected.parameters;
    const Trainer fresh(problem);
    fresh.add_gradient({0, 40});
    const std::vector<float> gradient = fresh.backend->take_gradient();
    const double norm = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
    kernels::scalar::adam(
        {expected.parameters.data(), gradient.data(), expected.first_moments.data(), expected.second_moments.data()},
        {0, gradient.size()}, settings, step, norm);
    trainer.add_gradient({0, 40});
    EXPECT_NEAR(trainer.step(settings), norm, 1e-5 * norm);
    EXPECT_TRUE(all_close(as_row(trainer.backend->parameters()), as_row(expected.parameters), 1e-6));
  }
}

bool same(const OptimizerState& a, const OptimizerState& b) {
  return a.parameters == b.parameters && a.first_moments == b.first_moments && a.second_moments == b.second_moments &&
         a.steps == b.steps;
}

TEST_P(NativeBackend, ResultsAreTheSameToTheBitAtAnyThreadCount) {
  const Problem problem = deep_problem();
  const Trainer alone(problem);
  const std::vector<double> history = alone.train(3);
  for (const std::size_t threads : {2U, 3U, 7U}) {
    const Trainer together(problem, threads);
    EXPECT_EQ(together.train(3), history);
    EXPECT_TRUE(same(together.backend->state(), alone.backend->state())) << threads << " threads";
  }
}

TEST_P(NativeBackend, ARestoredBackendGoesOnExactlyAsTheOriginal) {
  const Problem problem = deep_problem();
  const Trainer original(problem);
  const Trainer restored(problem);
  original.train(2);
  restored.backend->restore(original.backend->state());
  EXPECT_EQ(restored.train(2), original.train(2));
  EXPECT_TRUE(same(restored.backend->state(), original.backend->state()));
  EXPECT_EQ(restored.backend->state().steps, 4);
}

TEST_P(NativeBackend, AGradientThatIsNotFiniteIsRefusedAndChangesNothing) {
  for (const float bad : {NAN, INFINITY}) {
    for (const std::size_t column :
         {std::size_t{0}, observation_width + 1, observation_width + 2}) {  // An input, advantage and return.
      Problem problem({.hidden = {7}}, ActionSpace::discrete(2));
      const Trainer trainer(problem);
      trainer.train(1);
      const OptimizerState before = trainer.backend->state();
      for (std::size_t row = 0; row < problem.dataset.rows(); ++row) problem.dataset[row][column] = bad;
      EXPECT_TRUE(mentions(message_of<Error>([&] { trainer.train(1); }), "in update 2")) << bad << " in " << column;
      EXPECT_TRUE(same(trainer.backend->state(), before));
    }
  }
}

}  // namespace
}  // namespace rollick
