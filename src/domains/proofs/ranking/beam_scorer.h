#pragma once

#include "domains/proofs/ranking/beam.h"
#include "domains/proofs/ranking/rule_scorer.h"

namespace rollick {

/// Reorders the best answers of the rules by a proof policy's beam. Its variants are the weights of the beam.
class BeamScorer final : public AnswerScorer {
 public:
  /// An answer's score is its rules' times its beam's to this power. In the last variant, only the beam counts.
  static constexpr std::array powers{0.0, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0};
  static constexpr std::size_t beam_alone = powers.size();

  struct Plan {
    int height = 0;
    std::size_t width = 0;
    std::size_t combination = 0;  ///< The rules' variant.
    double memory = 0;
  };

  /// `acting` has the rules that the policy knows, which may be fewer than the index's. With an env.rerank of 0, the
  /// beam alone scores all answers, in any variant. The arguments outlive it.
  BeamScorer(const RuleIndex& index, const logic::Graph& acting, const ProofOptions& options, const Network& network,
             const Plan& plan);

  void search(const logic::OpenQuery& query, logic::Term ranked) override;
  bool depends_on(const logic::OpenQuery& /*query*/, logic::Term /*ranked*/) const override { return true; }
  std::span<const ScoredEntity> candidates(std::size_t variant) override;
  std::vector<logic::Proof> proofs(logic::Term answer, std::size_t count) override {
    return rules_.proofs(answer, count);
  }

  const logic::PruneCounts& pruned() const { return beam_.pruned(); }

 private:
  const logic::Graph& graph_;
  std::size_t reranked_;
  Plan plan_;
  RuleScorer rules_;
  Beam beam_;
  std::vector<ScoredEntity> by_rules_;  ///< Those that the beam has scored come first.
  std::vector<double> by_beam_;
  std::vector<Beam::Query> queries_;
  std::vector<ScoredEntity> candidates_;
};

/// The shares that one greedy rollout proves: of some facts, and of one corruption of each, of either kind.
struct Rollouts {
  double proved = 0;
  double corrupted_proved = 0;
  double near_proved = 0;
  logic::PruneCounts pruned{};
};

Rollouts roll_out(const logic::Graph& graph, const ProofOptions& options, const Network& network,
                  std::span<const logic::Atom> facts, std::uint64_t seed);

}  // namespace rollick
