#pragma once

#include <memory>
#include <vector>

#include "learn/muzero/options.h"
#include "learn/muzero/worlds.h"

namespace rollick {

/// The envs that MuZero plays in, and the searches that fill and refresh its replay. Each env has its own generator, so
/// neither threads nor batches change them.
class Actors {
 public:
  /// `options`, `layout`, the env and the threads outlive it. `options` counts this rank's share of `all_envs`.
  Actors(const MuZeroOptions& options, std::size_t all_envs, const StepRecords& layout, const LearnerContext& context,
         const Policy& policy);

  /// With this policy, searches some old records again, then takes `horizon` steps in each env and adds them.
  void play(const Policy& policy, Replay& replay);

  const RecentEpisodes& episodes() const { return episodes_; }  ///< From the first seat.
  SearchCounts counts() const;

  void save(Archive& archive) const;

  /// After `replay` has been loaded.
  void load(const Archive& archive, Replay& replay);

 private:
  /// One thread's.
  struct alignas(cache_line) Lane {
    Range envs;
    std::unique_ptr<World> world;
    std::unique_ptr<Planner> planner;
  };

  void reanalyze(Lane& lane, Replay& replay);
  void act(Lane& lane, char* records);
  void tally();
  std::string saved_worlds() const;

  const MuZeroOptions& options_;
  const StepRecords& layout_;
  const EnvSource& env_;
  ThreadPool& threads_;
  Ranks& ranks_;
  std::size_t all_envs_;
  std::vector<Lane> lanes_;
  std::vector<Random> randoms_;
  std::string records_;  ///< Of this iteration.
  EpisodeCounter tally_;
  RecentEpisodes episodes_;
  double ended_ = 0;
};

}  // namespace rollick
