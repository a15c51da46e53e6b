#pragma once

#include "domains/proofs/logic/prover.h"
#include "domains/proofs/ranking/answer_scorer.h"
#include "domains/proofs/ranking/rule_index.h"

namespace rollick {

/// Scores an answer by the rules that conclude it. Its variants are the ways to combine their confidences.
class RuleScorer final : public AnswerScorer {
 public:
  /// Variant 0 is the sum of the squares. The others are a noisy-or of the best rules, in which each counts for its
  /// decay times as much as the one before. So the first of them is in effect the maximum, with ties broken.
  static constexpr std::array decays{0.001, 0.2, 0.4, 0.6, 0.8, 1.0};
  static constexpr std::size_t variants = 1 + decays.size();
  static std::string describe(std::size_t variant);

  /// The index outlives it. A query whose tables outgrow `memory` bytes throws Error.
  RuleScorer(const RuleIndex& index, int height, double memory);

  void search(const logic::OpenQuery& query, logic::Term ranked) override;
  std::span<const ScoredEntity> candidates(std::size_t variant) override;

  /// One for each of the best rules. An answer that has only a prior has none.
  std::vector<logic::Proof> proofs(logic::Term answer, std::size_t count) override;

 private:
  static constexpr std::size_t kept_rules = 8;

  struct Evidence {
    logic::Term entity;
    float squares = 0;
    std::array<float, kept_rules> best{};  ///< Minus the log of 1 - confidence, in falling order.
    std::array<std::uint32_t, kept_rules> rules{};
  };

  struct Vote {
    Vote(float confidence, std::uint32_t number);

    float square;
    float strength;  ///< As in Evidence::best.
    std::uint32_t rule;
  };

  void add(logic::Term entity, const Vote& vote);
  Vote vote_of(std::uint32_t rule) const { return {index_.weights[rule], rule}; }
  void follow(const RuleIndex::Node& node, std::size_t depth);
  void apply_constant_rules(const RuleIndex::ForLink& rules);

  const RuleIndex& index_;
  int height_;
  logic::Prover prover_;
  logic::ChainWalker walker_;
  logic::OpenQuery query_;
  std::vector<std::uint32_t> places_;  ///< For each entity, 1 + its place in `evidence_`, or 0.
  std::vector<Evidence> evidence_;
  std::vector<ScoredEntity> candidates_;
};

}  // namespace rollick
