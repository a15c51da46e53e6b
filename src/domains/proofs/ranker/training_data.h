#pragma once

#include "core/thread_pool.h"
#include "domains/proofs/ranker/model.h"

namespace rollick::ranker {

/// A graph as a ranker learns from it.
struct TrainingData {
  explicit TrainingData(std::shared_ptr<const logic::Graph> given);

  /// Whether the valid facts seem to have been chosen so that no training fact joins their two entities.
  bool valid_pairs_are_unlinked() const;

  std::shared_ptr<const logic::Graph> graph;
  logic::LinkIndex index;
  std::vector<logic::Atom> targets;  ///< The training facts that queries are made of.
  /// The valid facts or, if there are none, the training facts that are no targets. Those are hidden when ranked.
  std::vector<logic::Atom> held_out;
  std::vector<logic::OpenQuery> plausible;
};

/// Fits a model's calibrations on held-out facts. For unasked queries, it supposes that the graph lacks as many facts
/// as are held out for validation, or a tenth as many as it has.
void calibrate(Model& model, const TrainingData& data, bool hides_pair, ThreadPool& threads);

}  // namespace rollick::ranker
