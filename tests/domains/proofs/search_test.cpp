#include <gtest/gtest.h>

#include <set>

#include "domains/proofs/logic/canonical.h"
#include "domains/proofs/logic/prover.h"
#include "domains/proofs/logic/resolver.h"
#include "support/errors.h"
#include "support/programs.h"

namespace rollick::logic {
namespace {

TEST(Prover, AgreesWithBottomUpEvaluationOnRandomPrograms) {
  int tallest = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    const Graph graph = random_program(seed);
    const int height = static_cast<int>(seed % 6);
    const std::map<Atom, int> expected = bottom_up(graph, height);
    Prover prover(graph, {}, 1e8);
    for (const Atom& atom : ground_atoms(graph)) {
      const std::optional<Proof> found = prover.prove(atom, height);
      ASSERT_EQ(found.has_value(), expected.contains(atom)) << graph.program() << graph.names.text(atom);
      for (const Atom& open :
           {atom.with(0, variable(0)), atom.with(1, variable(1)), Atom{atom.relation, {variable(0), variable(1)}}})
        ASSERT_EQ(std::ranges::count(prover.answers(open, height), atom), found ? 1 : 0) << graph.program();
      if (!found) continue;
      ASSERT_TRUE(found->atom == atom && is_valid(*found, graph)) << graph.program();
      ASSERT_EQ(found->height(), expected.at(atom));
      tallest = std::max(tallest, found->height());
    }
  }
  EXPECT_GE(tallest, 4);
}

TEST(Prover, TheCheckerRefusesAWrongProof) {
  const Graph graph = graph_of("p(a,b).\np(b,c).", "q(X,Y) :- p(X,Z), p(Z,Y).");
  const Proof proof = Prover(graph, {}, 1e6).prove({1, {0, 2}}, 1).value_or(Proof{});
  ASSERT_TRUE(is_valid(proof, graph));
  EXPECT_FALSE(is_valid({{1, {0, 1}}, proof.rule, proof.premises}, graph));
  EXPECT_FALSE(is_valid({proof.atom, proof.rule, {proof.premises[1], proof.premises[0]}}, graph));
  EXPECT_FALSE(is_valid({proof.atom}, graph));
  EXPECT_FALSE(is_valid(proof, graph, proof.premises[0].atom));
}

TEST(Prover, StopsWhenItOutgrowsItsMemory) {
  std::string chain;
  for (int i = 0; i < 200; ++i) chain += fmt::format("p({},{}).\n", i, i + 1);
  const Graph graph = graph_of(chain, "p(X,Y) :- p(X,Z), p(Z,Y).");
  EXPECT_EQ(Prover(graph, {}, 1e7).answers({0, {0, variable(0)}}, 7).size(), 128U);
  EXPECT_TRUE(mentions(message_of<Error>([&] {
                         return Prover(graph, {}, 1e4).answers({0, {0, variable(0)}}, 7);
                       }),
                       "lower height"));
}

TEST(Prover, APredictionMultipliesConfidencesAndKeepsVariablesApart) {
  const Graph graph = graph_of("p(a,b).\np(c,b).\nq(c,d).", "r(X,Y) :- p(X,Z), p(Y,Z).\nq(X,Y) :- r(X,Z), q(Z,Y).");
  const std::array confidences{0.5F, 0.2F};
  Prover prover(graph, confidences, 1e6);
  const auto predicted = [&](Relation relation, int height) {
    std::vector<Prover::Answer> answers;
    prover.predict({relation, {0, variable(0)}}, graph.rules_for(relation), height,
                   [&](std::uint32_t /*rule*/, const Prover::Answer& answer) { answers.push_back(answer); });
    return answers;
  };
  ASSERT_EQ(predicted(2, 1).size(), 1U);
  EXPECT_EQ(predicted(2, 1)[0].entity, 2);
  EXPECT_FLOAT_EQ(predicted(1, 2).at(0).score, 0.1F);
}

TEST(Canonical, ListsBecomeEqualWhateverTheirOrderAndNames) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<Atom> atoms(1 + static_cast<std::size_t>(random.below(6)));
    for (Atom& atom : atoms) atom = {random.below(2), {random.below(6) - 5, random.below(6) - 5}};
    std::vector<Atom> other = atoms;
    const int shift = random.below(5);
    for (std::size_t i = 0; i < other.size(); ++i) {
      for (Term& term : other[i].terms)
        term = is_variable(term) ? variable(7 + (2 * number_of(term) + number_of(shift)) % 5) : term;
      std::swap(other[i], other[static_cast<std::size_t>(random.below(static_cast<int>(i + 1)))]);
    }
    std::multiset<Atom> renamed;
    const std::vector<Atom> before = atoms;
    const Renaming renaming = make_canonical(atoms);
    for (Atom atom : before) {
      for (Term& term : atom.terms) term = is_variable(term) ? renaming[number_of(term)] : term;
      renamed.insert(atom);
    }
    ASSERT_EQ(renamed, std::multiset(atoms.begin(), atoms.end()));
    make_canonical(other);
    ASSERT_EQ(atoms, other);
  }
}

/// Every goal list that `steps` steps reach. `proofs` gets one for each derivation that ends.
std::set<std::vector<Atom>> explore(const Graph& graph, const ResolverOptions& options, const Atom& query, int steps,
                                    std::vector<Proof>& proofs) {
  Resolver resolver(graph, options);
  std::vector<Derivation> frontier(1);
  resolver.start(frontier[0], query, graph.train.contains(query) ? query : Atom{});
  std::set<std::vector<Atom>> reached;
  for (; steps > 0; --steps) {
    resolver.expand(frontier);
    std::vector<Derivation> next;
    for (std::size_t i = 0; i < frontier.size(); ++i) {
      for (const Resolver::Successor& successor : resolver.successors(i)) {
        Derivation longer = frontier[i];
        resolver.advance(longer, successor);
        const std::span goals = longer.path.back().atoms();
        if (!reached.emplace(goals.begin(), goals.end()).second && successor.count > 0) continue;
        successor.count > 0 ? next.push_back(longer) : proofs.push_back(resolver.proof_of(longer));
      }
    }
    frontier = next;
  }
  return reached;
}

TEST(Resolver, ItsProofsAreValidAndItFindsEveryLowOneEvenWhenHashesCollide) {
  std::size_t total = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const Graph graph = random_program(seed);
    const std::map<Atom, int> shallow = bottom_up(graph, 1);
    const ResolverOptions options{.leftmost = seed % 3 == 0, .prune_seen = seed % 2 == 0, .max_goals = 4};
    ResolverOptions colliding = options;
    colliding.hash_mask = 1;
    for (const Atom& atom : ground_atoms(graph)) {
      std::vector<Proof> proofs;
      ASSERT_EQ(explore(graph, options, atom, 4, proofs), explore(graph, colliding, atom, 4, proofs));
      for (const Proof& proof : proofs)
        ASSERT_TRUE(proof.atom == atom && is_valid(proof, graph, atom)) << graph.program() << graph.names.text(atom);
      ASSERT_TRUE(!proofs.empty() || !shallow.contains(atom) || shallow.at(atom) == 0) << graph.program();
      total += proofs.size();
    }
  }
  EXPECT_GT(total, 1000U);
}

TEST(Resolver, SelectsPrunesAndCountsWhatItLeavesOut) {
  const Graph graph =
      graph_of("p(a,b).\np(a,c).\np(a,d).\nq(x,y).",
               "r(X,Y) :- q(U,V), p(X,Z), p(Z,Y).\nr(X,Y) :- r(X,Y).\nr(X,Y) :- p(Z,Y), q(V,U), p(X,Z), p(X,Z).");
  const auto after = [&](const ResolverOptions& options, int steps) {
    Resolver resolver(graph, options);
    std::vector<Derivation> one(1);
    resolver.start(one[0], {2, {0, 0}}, {});
    for (resolver.expand(one); steps-- > 0; resolver.expand(one)) resolver.advance(one[0], resolver.successors(0)[0]);
    return std::pair(resolver.successors(0).size(), resolver.pruned(0));
  };
  EXPECT_EQ(after({}, 0).first, 1U);
  EXPECT_EQ(after({.prune_seen = false}, 0).first, 2U);
  EXPECT_EQ(after({.max_goals = 2}, 0).second.too_long, 2U);
  EXPECT_EQ(after({}, 1).first, 0U);  // p(Z,a), which has no fact.
  EXPECT_EQ(after({.leftmost = true}, 1).first, 1U);
  EXPECT_EQ(after({.leftmost = true}, 2).first, 3U);
  const auto [kept, pruned] = after({.leftmost = true, .max_successors = 1}, 2);
  EXPECT_EQ(std::tuple(kept, pruned.truncated, pruned.dropped), std::tuple(1U, 1U, 2U));
}

}  // namespace
}  // namespace rollick::logic
