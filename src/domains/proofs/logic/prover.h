#pragma once

#include <functional>
#include <unordered_map>

#include "domains/proofs/logic/graph.h"
#include "domains/proofs/logic/proof.h"

namespace rollick::logic {

inline constexpr int max_height = 100;

/// Complete search up to a height, on one thread. It keeps a table of answers for each goal with one constant and each
/// height, so recursion of any kind ends and nothing is derived twice. It obeys StopSignals.
class Prover {
 public:
  struct Answer {
    Term entity;
    float score;
  };

  /// With no `confidences` it is pure logic. With one for each rule it *predicts*: a proof scores the product of its
  /// rules', and two variables of a rule never stand for one entity. The graph and the confidences outlive it. A query
  /// whose tables outgrow `memory` bytes throws Error.
  Prover(const Graph& graph, std::span<const float> confidences, double memory);

  /// A proof of the least height.
  std::optional<Proof> prove(const Atom& ground, int height);

  /// The ground atoms that fit the query and have a proof.
  std::vector<Atom> answers(const Atom& query, int height);

  /// A proof that ends with this rule.
  std::optional<Proof> prove_by(std::uint32_t rule, const Atom& ground, int height);

  /// Calls `visit` for each entity that each of the rules puts opposite the query's one constant, with the score of its
  /// best proof by that rule.
  void predict(const Atom& query, std::span<const std::uint32_t> rules, int height,
               const std::function<void(std::uint32_t rule, const Answer&)>& visit);

  /// On the training facts alone.
  RuleCounts count(const Rule& rule);

 private:
  /// The best score so far of each entity.
  class ScoreAccumulator {
   public:
    void add(Term entity, float score);
    void move_to(std::vector<Answer>& answers);
    std::vector<float> scores;

   private:
    std::vector<Term> touched_;
  };

  class Join;

  void start_query();
  ScoreAccumulator& accumulator(int level);
  void add_answers(std::uint32_t rule, const Atom& query, int height, ScoreAccumulator& found);
  std::span<const Answer> table(Relation relation, std::size_t side, Term entity, int height);
  std::optional<Proof> proof_by(std::uint32_t rule, const Atom& ground, int height);
  std::optional<Proof> least_proof(const Atom& ground, int height);

  const Graph& graph_;
  std::span<const float> confidences_;
  double memory_;
  double bytes_ = 0;
  std::size_t proof_nodes_ = 0;
  std::unordered_map<std::uint64_t, std::vector<Answer>> tables_;
  std::vector<ScoreAccumulator> accumulators_;  ///< One for each height, since tables are built recursively.
};

/// The memory that the provers of one command share.
double prover_memory();

/// Each rule's weight, by the counts in its file or else on the training facts.
std::vector<float> rule_weights(const Graph& graph);

}  // namespace rollick::logic
