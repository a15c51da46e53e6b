#pragma once

#include "learn/learner.h"

namespace rollick::ranker {

/// Learns to score a graph's missing facts by the paths that lead to them. An episode is one query, and its return is
/// the reciprocal rank of its answer.
std::unique_ptr<Algorithm> make_algorithm();

}  // namespace rollick::ranker
