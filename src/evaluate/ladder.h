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

  /// Only that evaluation.
  Evaluation measure(const Policy& policy);

  /// Whether `newer` should take the place of the best policy so far, given how each did against the fixed opponents.
  /// Those stop telling good policies apart, so a match between the two decides first. Where nothing is clear, it
  /// should.
  bool prefers(const Policy& newer, const Evaluation& evaluation, const Policy& best, double best_return) const;

  /// The last rating and scores, in a few words.
  std::string strength() const;

  /// A few games of the policy against itself, as the text of their records.
  std::string sample_games(const Policy& policy) const;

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
  std::vector<double> scores_;  ///< Against the fixed opponents, of the last policy that was measured.
};

}  // namespace rollick
