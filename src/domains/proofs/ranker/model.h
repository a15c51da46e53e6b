#pragma once

#include "core/options.h"
#include "domains/proofs/logic/graph.h"
#include "domains/proofs/ranker/path_network.h"
#include "domains/proofs/ranking/answer_scorer.h"
#include "policy/policy.h"

namespace rollick::ranker {

inline constexpr const char* algorithm_name = "ranker";

/// The options that a policy keeps.
struct ModelOptions {
  static ModelOptions of(const Policy& policy, const std::string& source);

  void declare(Options& options);
  Shape shape_for(const logic::Graph& graph) const;  ///< Throws InputError.

  std::size_t length = 0;  ///< 0 until it is chosen for a graph.
  std::size_t width = 32;
  WalkLimits limits{};
};

/// A logistic regression from what is known of a candidate to the probability that it makes a true fact.
struct Calibration {
  static constexpr std::size_t size = 5;
  using Features = std::array<float, size>;

  /// Of each candidate of the network's last forward pass.
  static std::vector<Features> features_of(const PathNetwork& network);

  double probability(const Features& features) const;

  Features weights{};
};

/// Whether someone asked a query, and so expects an answer that the graph lacks; or it is one of all that might have
/// one.
enum class Prior { asked, unasked };

/// A trained ranker.
struct Model {
  /// For a graph with the policy's relations. Throws InputError, starting with `source`.
  static Model of(const Policy& policy, const logic::Graph& graph, const std::string& source);

  /// Its parameters, as a policy file has them.
  std::vector<NamedArray> arrays() const;

  Weights weights;
  WalkLimits limits;
  std::array<Calibration, 2> calibrations{};  ///< By Prior.
};

/// What a ranker's policy keeps of its graph: the relations' names.
std::string relations_text(const logic::Graph& graph);
std::vector<std::string> relations_in(const std::string& text);  ///< Throws InputError.

/// Variant 0 of its score is the network's own. The others are probabilities, in the same order.
class PathScorer final : public AnswerScorer {
 public:
  static constexpr std::size_t variant_of(Prior prior) { return 1 + static_cast<std::size_t>(prior); }

  /// The arguments outlive it. A ranked fact that is a training fact is hidden, with its pair if `hides_pair`.
  PathScorer(const Model& model, const logic::LinkIndex& index, bool hides_pair = false)
      : model_(model), index_(index), hides_pair_(hides_pair), network_(model.weights, index, model.limits) {}

  void search(const logic::OpenQuery& query, Term ranked) override;
  bool depends_on(const logic::OpenQuery& query, Term ranked) const override {
    return std::ranges::binary_search(index_.ends(query.entity, query.link), ranked);
  }
  std::span<const ScoredEntity> candidates(std::size_t variant) override;
  std::vector<logic::Proof> proofs(Term answer, std::size_t count) override;

  const PathNetwork& network() const { return network_; }

 private:
  const Model& model_;
  const logic::LinkIndex& index_;
  bool hides_pair_;
  PathNetwork network_;
  std::vector<ScoredEntity> candidates_;
};

}  // namespace rollick::ranker
