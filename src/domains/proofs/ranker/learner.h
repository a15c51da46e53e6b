#pragma once

#include "domains/proofs/ranker/training_data.h"
#include "learn/learner.h"

namespace rollick::ranker {

/// A minibatch's gradient is summed over this many parts, whatever the threads.
inline constexpr std::size_t shards = 8;

struct LearningOptions {
  std::size_t minibatch = 64;
  Schedule learning_rate{{0.01, 0}};
  double weight_decay = 0.03;
  double walk_weight = 0.3;
  bool hides_pair = false;
};

/// A step is one query. The data outlives the learner.
std::unique_ptr<Learner> make_learner(const TrainingData& data, const ModelOptions& model,
                                      const LearningOptions& options, const LearnerContext& context);

}  // namespace rollick::ranker
