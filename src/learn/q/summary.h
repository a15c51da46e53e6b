#pragma once

#include <optional>
#include <span>
#include <vector>

#include "learn/learner.h"
#include "learn/q/options.h"

namespace rollick {

struct AgentResult {
  std::span<const float> table;
  std::optional<double> mean_return;
};

/// On a grid, how far the `saved` agent is from the optimum. With many agents, each setting's mean and spread.
RunSummary q_summary(const QOptions& options, const Grid* grid, const std::vector<AgentResult>& agents,
                     std::size_t saved);

}  // namespace rollick
