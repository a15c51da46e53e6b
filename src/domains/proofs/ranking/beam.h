#pragma once

#include <memory>
#include <optional>

#include "domains/proofs/env/options.h"
#include "domains/proofs/env/view.h"
#include "nn/backend.h"
#include "policy/policy.h"

namespace rollick {

/// Follows a proof policy's likeliest derivations, for a batch of ground queries, on one thread. It obeys StopSignals.
class Beam {
 public:
  struct Query {
    logic::Atom atom;
    logic::Atom hidden{};  ///< As in a Derivation.
  };

  struct Plan {
    /// Goal lists that each query keeps. 0 is a greedy rollout, which gives up when that is the likeliest action.
    std::size_t width = 0;
    /// A query ends as soon as its score is sure to be above this, or below it.
    std::optional<double> threshold{};
    bool with_proofs = false;
  };

  struct Result {
    double score = 0;                     ///< The probability of all the proofs found. It is above 0 if there is one.
    std::optional<logic::Proof> proof{};  ///< The likeliest proof.
  };

  /// The graph outlives it. Throws InputError if the network was not made for it.
  Beam(const logic::Graph& graph, const ProofOptions& options, const Network& network);

  /// The results hold until the next call.
  std::span<Result> run(std::span<const Query> queries, const Plan& plan);

  /// Summed over all searches.
  const logic::PruneCounts& pruned() const { return pruned_; }

 private:
  struct Node {
    std::size_t query;
    double probability;
  };

  struct Child {
    double probability;
    std::size_t parent;
    const logic::Resolver::Successor* successor;
  };

  void evaluate();
  void gather_children(std::size_t node, const Plan& plan);
  void keep_children(std::size_t query, const Plan& plan);

  std::size_t max_depth_;
  logic::Resolver resolver_;
  GoalView view_;
  std::unique_ptr<Inference> network_;
  logic::PruneCounts pruned_;
  std::vector<Result> results_;
  std::vector<double> likeliest_;
  std::vector<Node> nodes_;  ///< The nodes of one query are together.
  std::vector<Node> next_nodes_;
  std::vector<logic::Derivation> derivations_;  ///< This and the next only grow, so that their paths keep their memory.
  std::vector<logic::Derivation> next_derivations_;
  std::vector<Child> children_;
  Matrix observations_;
  ItemLists items_;
  std::vector<float> logits_;
};

}  // namespace rollick
