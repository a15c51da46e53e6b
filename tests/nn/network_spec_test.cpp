#include "nn/network_spec.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "nn/actor_critic.h"
#include "rollick/error.h"
#include "support/errors.h"

namespace rollick {
namespace {

EnvSpec spec_with(const ActionSpace& actions) { return {{Field::real("x", {0, 0, 0, 0}, {1, 1, 1, 1})}, actions}; }

NetworkSpec one_dense_layer(std::size_t inputs, std::size_t width, float gain) {
  return {{{LayerKind::input, "x", {}, inputs}, {LayerKind::dense, "y", {0}, width, Activation::none, gain}},
          {{"y", 1}}};
}

TEST(InitialParameters, WeightsAreOrthogonalWithTheLayersGainAndBiasesAreZero) {
  for (const auto& [rows, columns] :
       {std::pair{1U, 1U}, {4U, 65U}, {65U, 4U}, {64U, 64U}, {7U, 1U}, {257U, 257U}, {270U, 260U}, {258U, 275U}}) {
    const std::vector<float> values = initial_parameters(one_dense_layer(rows, columns, 1.5F), 1);
    const ConstMatrixView weights{values.data(), rows, columns, columns};
    const auto element = [&weights](std::size_t vector, std::size_t k) -> double {
      return weights.rows < weights.columns ? weights[vector][k] : weights[k][vector];
    };
    for (std::size_t i = 0; i < std::min(rows, columns); ++i) {
      for (std::size_t j = i % 7 * (i / 65 > 0 ? 1 : 0); j <= i; j += i < 65 ? 1 : 7) {
        double dot = 0;
        for (std::size_t k = 0; k < std::max(rows, columns); ++k) dot += element(i, k) * element(j, k);
        ASSERT_NEAR(dot, i == j ? 1.5 * 1.5 : 0, i < 65 ? 1e-6 : 1e-5);
      }
    }
    EXPECT_EQ(std::vector(weights[rows], values.data() + values.size()), std::vector<float>(columns));
  }
}

std::vector<float> initial_array(const NetworkSpec& spec, const std::string& name, std::uint64_t seed = 1) {
  const std::vector<float> values = initial_parameters(spec, seed);
  for (const Parameter& parameter : spec.parameters()) {
    if (parameter.name == name) return {values.data() + parameter.offset, values.data() + parameter.range().end()};
  }
  throw Error("no parameter is named " + name);
}

TEST(InitialParameters, DependOnTheSeedAndTheLayerAlone) {
  const NetworkSpec spec = actor_critic({}, spec_with(ActionSpace::discrete(2)));
  EXPECT_EQ(initial_array(spec, "actor.0.weight", 1), initial_array(spec, "actor.0.weight", 1));
  EXPECT_NE(initial_array(spec, "actor.0.weight", 1), initial_array(spec, "actor.0.weight", 2));
  EXPECT_NE(initial_array(spec, "actor.0.weight", 1), initial_array(spec, "critic.0.weight", 1));
}

TEST(InitialParameters, GainsStartAtOneAndDeviationsWhereAsked) {
  const NetworkSpec spec =
      actor_critic({.hidden = {3}, .layer_norm = true, .initial_std = 0.5}, spec_with(ActionSpace::box({0}, {1})));
  EXPECT_EQ(initial_array(spec, "actor.0.norm.weight"), std::vector(3, 1.0F));
  EXPECT_FLOAT_EQ(std::exp(initial_array(spec, "log_std.bias").at(0)), 0.5F);
}

TEST(ActorCritic, HasTheParametersThatItsWidthsImply) {
  const EnvSpec env = spec_with(ActionSpace::discrete(2));
  constexpr std::size_t trunk = 5 * 64 + 65 * 64;
  constexpr std::size_t heads = 65 * 2 + 65;
  EXPECT_EQ(actor_critic({}, env).parameter_count(), 2 * trunk + heads);
  EXPECT_EQ(actor_critic({.shared = true}, env).parameter_count(), trunk + heads);
  EXPECT_EQ(actor_critic({.shared = true, .residual_blocks = 1}, env).parameter_count(), trunk + 2 * 65 * 64 + heads);
  EXPECT_EQ(actor_critic({.hidden = {}}, env).parameter_count(), 5 * 3);
}

TEST(ActorCritic, ResidualBlocksNeedAHiddenLayer) {
  const auto build = [] { actor_critic({.hidden = {}, .residual_blocks = 1}, spec_with(ActionSpace::discrete(2))); };
  EXPECT_TRUE(mentions(message_of<InputError>(build), "network.hidden"));
}

TEST(NetworkSpec, TheSameGraphIgnoresOnlyInitialValues) {
  EXPECT_TRUE(one_dense_layer(2, 3, 1).same_graph(one_dense_layer(2, 3, 5)));
  EXPECT_FALSE(one_dense_layer(2, 3, 1).same_graph(one_dense_layer(2, 4, 1)));
  const EnvSpec env = spec_with(ActionSpace::discrete(2));
  EXPECT_FALSE(actor_critic({}, env).same_graph(actor_critic({.activation = "relu"}, env)));
}

TEST(NetworkSpec, AMalformedGraphIsRefusedWithItsFault) {
  const auto fault_of = [](const Layer& last, std::size_t output = 2) {
    NetworkSpec spec = one_dense_layer(2, 3, 1);
    spec.add(last);
    spec.outputs = {{"out", output}};
    return message_of<InputError>([&] { spec.check(); });
  };
  EXPECT_TRUE(mentions(fault_of({LayerKind::input, "z", {}, 3}), "out of place"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::dense, "z", {1}, 0}), "width"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::add, "z", {1}, 3}), "number of inputs"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::dense, "z", {2}, 3}), "does not come before"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::layer_norm, "z", {1}, 4}), "does not fit"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::layer_norm, "z", {0}, 2}), "does not fit"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::constant, "z", {}, 3, Activation::tanh}), "activation"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::dense, "y", {1}, 3}), "another shape"));
  EXPECT_TRUE(mentions(fault_of({LayerKind::dense, "z", {1}, 3}, 3), "names no layer"));
  EXPECT_THROW(NetworkSpec().check(), InputError);
}

}  // namespace
}  // namespace rollick
