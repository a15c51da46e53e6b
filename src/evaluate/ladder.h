#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/archive.h"
#include "evaluate/episodes.h"
#include "evaluate/match.h"

namespace rollick {

/// A match against each of `plan.opponents`, which share its episodes.
std::vector<MatchResult> play_opponents(const Policy& policy, const Rules& rules, const EpisodePlan& plan,
                                        ThreadPool& threads);

/// The policy's returns in those matches.
Evaluation evaluation_of(const std::vector<MatchResult>& matches);

/// Rates the policies of one run in a game: against fixed opponents, and against the last few policies that it has
/// rated.
class Ladder {
 public:
  using Ratings = std::map<std::string, double>;

  /// `first` has an Elo of 0. `rules` and `threads` outlive it.
  Ladder(const Rules& rules, EpisodePlan plan, ThreadPool& threads, const Policy& first);

  /// Writes metrics to `ratings`, and returns the evaluation against the fixed opponents.
  Evaluation rate(const Policy& policy, Ratings& ratings);

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  struct RatedPolicy {
    std::string policy;  ///< The bytes of its file.
    double elo;
  };

  const Rules& rules_;
  EpisodePlan plan_;
  ThreadPool& threads_;
  std::deque<RatedPolicy> history_;
};

}  // namespace rollick
