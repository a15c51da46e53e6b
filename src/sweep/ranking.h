#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "sweep/plan.h"

namespace rollick {

struct TrialScore {
  double evaluation;
  std::optional<double> while_learning;  ///< The training return, averaged over the run's steps.
};

struct Trial {
  std::optional<TrialScore> score{};
  std::string error{};  ///< With neither, it has not finished.
  double share = 1;     ///< Of its training, when it was scored. Less than 1 if it was stopped early.
};

/// One point of a sweep, over its seeds.
struct PointSummary {
  std::size_t point = 0;
  std::vector<std::string> settings{};
  std::vector<double> returns{};  ///< Of the seeds that finished.
  std::optional<double> mean{};
  std::optional<double> interval{};  ///< Half the width of the mean's 95% interval, by Student's t.
  std::optional<double> while_learning{};
  std::size_t failed = 0;
  std::string error{};  ///< The first failure's message.
  double share = 1;     ///< As in Trial.
};

/// Best first: by mean, then by the return while learning. A point with a seed that did not finish comes after all
/// complete points, since its mean leaves out its worst case. One that stopped early comes after those that went
/// further. Trial i is of point i / seeds.
std::vector<PointSummary> rank(const SweepPlan& plan, const std::vector<Trial>& trials);

/// With a row of headings. It has no timings, so a sweep gives the same table however it was interrupted.
TextTable ranking_table(const std::vector<PointSummary>& ranking);

/// Half the width of the 95% interval of their mean, by Student's t; nothing for fewer than two.
std::optional<double> interval_of_mean(const std::vector<double>& values);

}  // namespace rollick
