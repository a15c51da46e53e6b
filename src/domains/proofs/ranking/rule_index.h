#pragma once

#include "domains/proofs/logic/chains.h"
#include "domains/proofs/logic/graph.h"

namespace rollick {

/// A graph's rules, arranged so that a query finds those that apply without trying the others. Rules are named by their
/// number in the graph, and priors by `prior`.
struct RuleIndex {
  static constexpr std::uint32_t prior = ~0U;
  static constexpr logic::Term any = logic::variable(0);

  /// A node of a trie of chains.
  struct Node {
    logic::Link link;
    std::uint32_t rule = prior;  ///< The rule whose chain ends here, if it is not `prior`.
    std::vector<Node> children{};
  };

  /// A rule that links X to a constant if a link leads from X to a constant, or to `any` entity.
  struct ConstantRule {
    logic::Term head_end;
    logic::Link body_link;
    logic::Term body_end;
    std::uint32_t rule;
  };

  /// What answers the queries with one link.
  struct ForLink {
    Node chains{};
    std::vector<ConstantRule> by_body;  ///< The query gives X. They are in the order of their bodies.
    std::vector<ConstantRule> by_head;  ///< The query gives the head's constant, in whose order they are.
    std::vector<std::uint32_t> others;
    std::vector<std::pair<logic::Term, float>> priors;  ///< Each answer with its weight.
  };

  /// The graph outlives it. A rule that has no counts is counted on the training facts.
  explicit RuleIndex(const logic::Graph& given);

  const logic::Graph& graph;
  logic::LinkIndex links;
  std::vector<float> weights;
  std::vector<ForLink> for_link;
};

}  // namespace rollick
