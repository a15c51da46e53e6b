#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/stored_policy.h"
#include "domains/proofs/logic/mining.h"
#include "domains/proofs/ranking.h"

namespace rollick {

/// How `prove` and `rank` search.
struct QueryOptions {
  std::optional<std::size_t> height{};
  std::size_t beam = 4;
  std::size_t threads = 0;
};

struct ProvedQueries {
  struct Answer {
    logic::Proof proof;
    std::optional<double> score{};  ///< Only with a policy.
  };

  struct Query {
    logic::Atom atom;
    std::vector<Answer> answers{};  ///< The best first: by score, or else by height.
  };

  int height = 0;
  std::vector<Query> queries{};
  logic::PruneCounts pruned{};
};

struct RankRequest {
  std::string split = "test";
  std::size_t negatives = 0;
  std::uint64_t seed = 0;
  std::function<void(std::size_t done, std::size_t all)> progress{};  ///< One thread at a time calls it.
};

struct RankReport {
  struct Row {
    std::string scorer;  ///< policy, untrained or confidence.
    Ranking ranking;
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

  const logic::Graph& graph() const { return *graph_; }
  bool has_policy() const { return network_.has_value(); }
  const std::string& graph_name() const { return options_.graph; }

  std::vector<logic::Rule> mine(const logic::MiningOptions& options, std::size_t threads) const;
  ProvedQueries prove(const logic::Source& queries, const QueryOptions& options) const;
  RankReport rank(const RankRequest& request, const QueryOptions& options) const;

  /// The policy's rollouts on the test facts. Nothing if there are none.
  std::optional<Rollouts> test_rollouts(std::uint64_t seed) const;

 private:
  int height_for(const QueryOptions& options) const;
  std::span<const logic::Atom> facts_of(const std::string& split) const;

  ProofOptions options_;
  std::shared_ptr<const logic::Graph> graph_;
  std::optional<Network> network_;
  NetworkSpec untrained_spec_;  ///< The same network, with the initial gains, which a file does not keep.
};

/// Throws InputError if `path` holds anything but mined rules, which can be made again.
void check_free_for_rules(const Path& path);

}  // namespace rollick
