#include "domains/proofs/mining/mining.h"

#include <gtest/gtest.h>

#include <set>

#include "domains/proofs/logic/rule_files.h"
#include "domains/proofs/ranking/rule_scorer.h"
#include "support/programs.h"

namespace rollick::logic {
namespace {

std::vector<Rule> mined_from(const Graph& graph, const MiningOptions& options, std::size_t threads = 2) {
  ThreadPool pool(threads);
  return mine_rules(graph, options, pool);
}

TEST(Mining, InASmallGraphItFindsEveryChainWithTheCountsOfAJoin) {
  const Graph graph = graph_of(random_facts(45, 16, 2), "");
  std::set<std::string> mined;
  for (const Rule& rule : mined_from(graph, {.length = 3, .min_support = 1, .min_confidence = 0, .constants = false})) {
    const RuleCounts counts = rule.counts.value_or(RuleCounts{});
    mined.insert(fmt::format("{} {} {}", graph.names.text(rule), counts.predicted, counts.support));
  }
  const std::array predicting{1.0F};
  Prover prover(graph, predicting, 1e6);
  std::set<std::string> expected;
  for (std::uint32_t code = 0; code < 3 * 3 * 216; ++code) {
    const Chain chain{1 + code / 3 % 3, {code / 9 % 6, code / 54 % 6, code / 324}};
    const Rule rule = rule_of_chain(chain, static_cast<Relation>(code % 3));
    if (const RuleCounts counts = prover.count(rule); counts.support > 0 && rule.body != std::vector{rule.head})
      expected.insert(fmt::format("{} {} {}", graph.names.text(rule), counts.predicted, counts.support));
  }
  EXPECT_GT(expected.size(), 200U);
  EXPECT_EQ(mined, expected);
}

TEST(Mining, SamplesDoNotDependOnTheThreads) {
  const Graph graph = graph_of(random_facts(2500, 150, 3), "");
  EXPECT_EQ(counted_rules_text(mined_from(graph, {}, 1), graph.names),
            counted_rules_text(mined_from(graph, {}, 3), graph.names));
}

TEST(Mining, EachKindOfRuleWithConstantsIsFoundAndReadBack) {
  std::string facts;
  for (int i = 0; i < 10; ++i) {
    facts += fmt::format("born(p{0},'Rome')\nowns(p{0},car{0})\nspeaks(q{0},french)\n", i);
    if (i < 8) facts += fmt::format("speaks(p{0},italian)\nadmires(p{0},p{0})\n", i);
  }
  const Graph graph = graph_of(facts, "");
  const std::string text = counted_rules_text(mined_from(graph, {}), graph.names);
  for (const char* line :
       {"10\t8\t0.800000\tspeaks(X,italian) <= born(X,'Rome')\n", "10\t8\t0.800000\tspeaks(X,italian) <= owns(X,Y)\n",
        "18\t10\t0.555556\tspeaks(X,french) <=\n", "10\t8\t0.800000\tadmires(X,X) <= born(X,'Rome')\n",
        "10\t8\t0.800000\tadmires(X,X) <= owns(X,Y)\n"})
    EXPECT_NE(text.find(line), std::string::npos) << line << text;
  const Graph again = graph_of(facts, text);
  EXPECT_EQ(std::ssize(again.rules) + std::ssize(again.priors), std::ranges::count(text, '\n') - 1);
  EXPECT_EQ(again.priors.size(), 3U);
}

TEST(Mining, AHubNeitherStallsItNorHidesTheRuleThatPassesThrough) {
  std::string facts = "language(land,tongue)\n";
  for (int i = 0; i < 20'000; ++i)
    facts += fmt::format("lives(p{},land)\n", i) + (i % 10 > 0 ? fmt::format("speaks(p{},tongue)\n", i) : "");
  const Graph graph = graph_of(facts, "");
  const std::vector<Rule> rules = mined_from(graph, {.constants = false});
  const auto found = std::ranges::find(rules, "speaks(X,Y) :- lives(X,A), language(A,Y)",
                                       [&](const Rule& rule) { return graph.names.text(rule); });
  ASSERT_NE(found, rules.end());
  EXPECT_NEAR(found->weight(), 0.9, 0.03);
}

TEST(RuleScorer, ItsIndexGivesWhatAJoinOfEachRuleGives) {
  const std::string facts = random_facts(50, 12, 4);
  const Graph bare = graph_of(facts, "");
  const Graph graph = graph_of(facts, counted_rules_text(mined_from(bare, {.length = 4}), bare.names) +
                                          "r0(X,Y) :- r1(Y,A), r2(X,A), r0(A,B).\nr1(e1,Y) :- r0(A,Y), r2(A,e2).");
  ASSERT_GT(graph.rules.size(), 500U);
  const RuleIndex index(graph);
  RuleScorer scorer(index, 1, 1e8);
  Prover prover(graph, index.weights, 1e8);
  for (std::uint32_t code = 0; code < 6 * graph.names.entities.size(); ++code) {
    const OpenQuery query{static_cast<Term>(code / 6), code % 6};
    const Atom open = query.with(variable(0));
    std::map<Term, std::vector<double>> expected;
    prover.predict(open, graph.rules_for(open.relation), 1, [&](std::uint32_t /*rule*/, const Prover::Answer& answer) {
      expected[answer.entity].push_back(answer.score);
    });
    for (const Rule& prior : graph.priors) {
      const Term answer = prior.head.terms[1 - query.link % 2];
      if (prior.head.relation == open.relation && !is_variable(answer)) expected[answer].push_back(prior.weight());
    }
    scorer.search(query, -1);
    ASSERT_EQ(scorer.candidates(0).size(), expected.size());
    for (const auto& [entity, score] : scorer.candidates(0)) {
      const std::vector<double>& all = expected.at(entity);
      ASSERT_NEAR(score, std::inner_product(all.begin(), all.end(), all.begin(), 0.0), 1e-4);
    }
    for (const auto& [entity, score] : scorer.candidates(RuleScorer::variants - 1)) {
      std::vector<double>& all = expected.at(entity);
      std::ranges::sort(all, std::greater());
      double none = 1;
      for (std::size_t i = 0; i < std::min<std::size_t>(all.size(), 8); ++i) none *= 1 - all[i];
      ASSERT_NEAR(score, 1 - none, 1e-5);
      for (const Proof& proof : scorer.proofs(entity, 3))
        ASSERT_TRUE(proof.atom == query.with(entity) && is_valid(proof, graph));
    }
  }
}

}  // namespace
}  // namespace rollick::logic
