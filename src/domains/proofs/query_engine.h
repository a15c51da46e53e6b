#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/stored_policy.h"
#include "domains/proofs/mining/mining.h"
#include "domains/proofs/predictions.h"
#include "domains/proofs/ranker/model.h"
#include "domains/proofs/ranking/beam_scorer.h"
#include "domains/proofs/ranking/ranking.h"

namespace rollick {

/// How `prove` and `rank` search.
struct QueryOptions {
  std::optional<std::size_t> height{};
  std::size_t beam = 4;
  std::size_t threads = 0;
  std::optional<std::size_t> top{};  ///< For `prove`: the most answers of a query that are no facts.
  ProgressCallback progress{};
};

struct ProvedQueries {
  struct Query {
    logic::Atom atom;
    std::vector<ProvedAnswer> answers{};  ///< The best first: by score, or else by height.
  };

  int height = 0;
  std::vector<Query> queries{};
  logic::PruneCounts pruned{};
};

struct RankRequest {
  std::string split = "test";
  std::size_t negatives = 0;
  std::uint64_t seed = 0;
};

struct RankReport {
  struct Row {
    std::string scorer;  ///< policy, untrained or confidence.
    Ranking ranking;
    std::string combination{};  ///< How its score is made of the rules', if it is.
    std::optional<Rollouts> rollouts{};
  };

  std::string split;
  std::size_t facts = 0;
  std::size_t negatives = 0;
  int height = 0;
  std::vector<Row> rows{};  ///< The requested scorer, then its baselines.
};

/// A graph, perhaps with a policy, to put questions to. Every function throws InputError, and obeys StopSignals.
class QueryEngine {
 public:
  /// `given` are env.* options, which override a policy's. Without `with_rules`, it can only mine.
  QueryEngine(const std::vector<Setting>& given, const StoredPolicy* policy, bool with_rules = true);

  /// A proof names its rules by their numbers here.
  const logic::Graph& graph() const { return *graph_; }
  bool has_proof_policy() const { return network_.has_value(); }
  bool has_ranker() const { return ranker_ != nullptr; }
  const std::string& graph_name() const { return options_.graph; }

  std::vector<logic::Rule> mine(const logic::MiningOptions& options, std::size_t threads) const;
  ProvedQueries prove(const logic::Source& queries, const QueryOptions& options) const;

  /// The likeliest facts that are in no split, each as a query with its one answer.
  ProvedQueries missing(std::size_t count, const QueryOptions& options) const;
  RankReport rank(const RankRequest& request, const QueryOptions& options) const;

  /// A proof policy's rollouts on the test facts. Nothing if there are none.
  std::optional<Rollouts> test_rollouts(std::uint64_t seed) const;

 private:
  /// What scores answers where no proof policy does: the ranker, or else the rules.
  struct Scoring {
    std::shared_ptr<const RuleIndex> rules;  ///< Null for a ranker.
    std::shared_ptr<const logic::LinkIndex> links;
    ScorerFactory make_scorer{};
    std::size_t variant = 0;
  };

  void open_proof_policy(const StoredPolicy& policy, bool has_given_rules);
  bool may_lack_rules() const;  ///< Whether a proof policy may have only some of the rules that it was trained with.
  std::shared_ptr<const logic::Graph> graph_for_ranking() const;
  Scoring scoring_for(const logic::Graph& graph, const QueryOptions& options, ThreadPool& threads) const;
  void search_completely(ProvedQueries& all, const QueryOptions& options) const;
  void predict(ProvedQueries& all, const QueryOptions& options) const;
  void add_policy_rows(RankReport& report, const Scoring& scoring, const RankingPlan& plan, const QueryOptions& options,
                       ThreadPool& threads) const;
  int height_for(const logic::Graph& graph, const QueryOptions& options) const;
  std::span<const logic::Atom> facts_of(const std::string& split) const;

  ProofOptions options_;
  bool is_lone_file_ = false;
  std::shared_ptr<const logic::Graph> graph_;
  std::shared_ptr<const logic::Graph> with_given_rules_;  ///< Beside a proof policy, all of those that the user named.
  std::shared_ptr<const ranker::Model> ranker_;
  std::optional<Network> network_;
  NetworkSpec untrained_spec_;  ///< The same network, with the initial gains, which a file does not keep.
};

/// Throws InputError if `path` holds anything but mined rules, which can be made again.
void check_free_for_rules(const Path& path);

}  // namespace rollick
