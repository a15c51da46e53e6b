#include <gtest/gtest.h>

#include <cmath>

#include "domains/proofs/ranker/path_network.h"
#include "support/programs.h"

namespace rollick::ranker {
namespace {

using logic::OpenQuery;

logic::LinkIndex index_of(const logic::Graph& graph, const logic::Facts& facts) {
  return {facts, graph.names.entities.size(), graph.names.relations.size()};
}

Weights random_weights(std::size_t length) {
  const Shape shape{6, length, 16};
  std::vector<float> flat = Layout(shape).initial_parameters(1);
  Random random(2);
  for (float& value : flat) value += static_cast<float>(0.1 * random.normal());
  return {shape, flat};
}

TEST(PathNetwork, ItsGradientIsThatOfFiniteDifferences) {
  const logic::Graph graph = logic::graph_of(logic::random_facts(30, 9, 1), "");
  const logic::LinkIndex index = index_of(graph, graph.train);
  Weights weights = random_weights(3);
  PathNetwork network(weights, index, {});
  const logic::Atom& fact = graph.train.all()[4];
  Buffer<float> gradient(weights.values.size());
  Buffer<float> unused = gradient;
  const auto loss = [&](Buffer<float>& into) {
    network.forward({OpenQuery::of(fact, 1), fact.terms[1], false, fact.terms[1]});
    const PathNetwork::Losses losses = network.backward(0.5F, into.data());
    EXPECT_GT(losses.walk, 0);
    return losses.answer + 0.5 * losses.walk;
  };
  loss(gradient);
  for (const Layout::Block& block : weights.layout.blocks) {
    const std::span own = std::span(gradient).subspan(block.offset, block.rows * block.columns);
    const auto largest = std::ranges::max_element(own, {}, [](float each) { return std::abs(each); });
    float& value = weights.values[block.offset + static_cast<std::size_t>(largest - own.begin())];
    constexpr float change = 2e-3F;
    value += change;
    const double above = loss(unused);
    value -= 2 * change;
    const double slope = (above - loss(unused)) / (2 * change);
    value += change;
    EXPECT_NEAR(*largest, slope, 5e-4 + 0.03 * std::abs(slope)) << block.name;
    EXPECT_NE(*largest, 0) << block.name;
  }
}

TEST(PathNetwork, HidingFactsGivesTheScoresOfAGraphWithoutThem) {
  const std::string loops = "r0(e0,e0)\nr1(e0,e0)\nr2(e0,e0)\nr0(e1,e1)\nr1(e1,e1)\nr2(e1,e1)\n";
  const logic::Graph graph = logic::graph_of(logic::random_facts(70, 9, 3) + loops, "");
  const logic::LinkIndex index = index_of(graph, graph.train);
  const Weights weights = random_weights(3);
  const WalkLimits limits{4, 6, 30};
  PathNetwork hiding(weights, index, limits);
  for (std::size_t code = 0; code < 4 * graph.train.all().size(); ++code) {
    const logic::Atom& fact = graph.train.all()[code / 4];
    const bool hides_pair = code / 2 % 2 == 1;
    std::vector<logic::Atom> others;
    std::ranges::copy_if(graph.train.all(), std::back_inserter(others), [&](const logic::Atom& other) {
      return hides_pair ? !std::ranges::is_permutation(other.terms, fact.terms) : other != fact;
    });
    const logic::LinkIndex smaller = index_of(graph, logic::Facts(others, graph.names.entities.size(), 3));
    PathNetwork lacking(weights, smaller, limits);
    hiding.forward({OpenQuery::of(fact, code % 2), fact.terms[code % 2], hides_pair});
    lacking.forward({OpenQuery::of(fact, code % 2)});
    ASSERT_TRUE(std::ranges::equal(hiding.candidates(), lacking.candidates())) << graph.names.text(fact);
    ASSERT_TRUE(std::ranges::equal(hiding.scores(), lacking.scores())) << graph.names.text(fact);
  }
}

TEST(Walk, ItKeepsToItsLimitsAndEveryCandidateHasPathsOfFacts) {
  const logic::Graph graph = logic::graph_of(logic::random_facts(900, 60, 5), "");
  const logic::LinkIndex index = index_of(graph, graph.train);
  const Weights weights = random_weights(5);
  PathNetwork network(weights, index, {10, 20, 100});
  for (Term entity = 0; entity < 20; ++entity) {
    network.forward({{entity, 1}});
    for (const Step& step : network.walk().steps()) {
      ASSERT_LE(step.beam.size(), &step == &network.walk().steps().back() ? 20U : 10U);
      ASSERT_LE(step.arcs.to.size(), 100U);
    }
    ASSERT_EQ(network.candidates().size(), 20U);
    for (std::uint32_t place = 0; place < 20; ++place) {
      const std::vector<WeightedPath> paths = network.walk().paths_to(place, 3);
      ASSERT_FALSE(paths.empty());
      for (const WeightedPath& path : paths) {
        Term at = entity;
        for (const auto& [link, end] : path.facts)
          ASSERT_TRUE(graph.train.contains(logic::atom_of(std::exchange(at, end), link, end)));
        ASSERT_TRUE(at == network.candidates()[place] && !path.facts.empty());
      }
    }
  }
}

}  // namespace
}  // namespace rollick::ranker
