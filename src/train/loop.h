#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/work_limit.h"
#include "evaluate/ladder.h"
#include "report/metrics_log.h"
#include "report/progress.h"
#include "rollick/train.h"
#include "train/distributed/cluster.h"
#include "train/pace.h"
#include "train/run_folder.h"
#include "train/run_profiler.h"
#include "train/schedule_clock.h"
#include "train/setup.h"

namespace rollick {

/// The run as it is after an iteration. It is valid during the callback.
struct Iteration {
  Status status;
  double seconds;
  const Metrics& metrics;
  Path run;  ///< Empty on all ranks but the first.
  std::function<Policy()> policy;
  /// Adds to the iteration's row. The name is new there, and has nothing that JSON escapes.
  std::function<void(const std::string& name, double value)> add_metric;
};

/// The run stops and saves if it returns false or throws.
using IterationCallback = std::function<bool(const Iteration& iteration)>;

/// The work before and after a loop, which belongs in its profile.
struct Surroundings {
  Stopwatch since_start{};
  std::function<void()> close{};  ///< Called on the first rank, unless a signal stopped the run.
  Slice slice{};
};

/// The one training loop. It owns stopping, evaluation, metrics, checkpoints and signals for every learner. Every rank
/// runs it, and only the first evaluates and writes.
class Loop {
 public:
  /// `setup` is finalised and outlives the loop. `initial` is the policy that run.init names, or null.
  Loop(const Setup& setup, const Policy* initial, const LoggedSteps* data = nullptr, bool will_be_restored = false);

  /// Throws InputError if the checkpoint was made with other options, but for those that a branch may change. A branch
  /// writes a checkpoint of its own as soon as it runs.
  void restore(const Archive& checkpoint, const Path& config, bool is_branch = false);

  /// Whether the stopping rule holds.
  bool finished() const;

  /// Whether run.until_return is set and met.
  bool reached_return() const;

  /// Iterates until the stopping rule holds, or until a StopSignals of the caller's receives a signal. Then saves.
  /// An iteration or an evaluation that outlasts the signal or run.seconds by a second or so is abandoned.
  /// `folder` is null on all ranks but the first.
  TrainResult run(const RunFolder* folder, bool quiet, const IterationCallback& on_iteration = {},
                  const Surroundings& surroundings = {});

  Policy policy() const;

  /// In a game, how well the policy plays; otherwise empty.
  std::string strength() const { return ladder_ ? ladder_->strength() : ""; }

  const Learner& learner() const { return *learner_; }

 private:
  struct Best {
    double mean_return;  ///< With no env, minus the held-out loss.
    std::string policy;  ///< The bytes of its file.
  };

  /// What only the first rank has.
  struct RunWriter {
    RunWriter(const Loop& loop, const RunFolder& own, const Stopwatch& since_start)
        : folder(own),
          log(own.metrics(), loop.learner_->steps()),
          profiler(loop.setup_, *loop.learner_, own, since_start.seconds()),
          earlier_best(loop.set_aside_best(own)) {}

    const RunFolder& folder;
    MetricsLog log;
    RunProfiler profiler;
    std::optional<Path> earlier_best;
  };

  /// What the run falls back to if an iteration is abandoned, after which the learner cannot be saved.
  struct Fallback {
    Status status{};
    double seconds = 0;
    std::optional<Archive> checkpoint{};  ///< A snapshot in memory, with the next. With none, both are on the disk.
    Policy policy{};
  };

  /// What the ranks tell each other after an iteration.
  struct RankStatus {
    int signal;
    bool stops;
    bool saves;
    Traffic traffic;
  };

  /// False if the iteration was abandoned.
  bool iterate(RunWriter* writer, const Pace& pace, WorkLimit& limit);
  void add_evaluation(const RunFolder& folder);

  /// Calls back, and logs the iteration's row.
  bool may_go_on(const IterationCallback& on_iteration, RunWriter* writer);

  /// All ranks stop if any does, and save when the first does.
  RankStatus agree(RankStatus own, RunWriter* writer);
  void check_same_weights();

  /// Evaluates the last policy if there is time. A signal that cuts that short goes into `signal`.
  void pick_best(RunWriter& writer, int& signal, bool is_abandoned, WorkLimit& limit);
  void say_how_it_ended() const;
  const EnvSource& training_env() const { return curriculum_ ? *curriculum_->current_stage().env : setup_.env(); }
  Evaluation validate(const Policy& policy);
  EpisodePlan validation_plan() const;

  /// Keeps the policy if it is the best. In a game it also joins the run's series and, with `rate`, the ladder.
  Evaluation evaluate(const RunFolder& folder, bool rate = false);

  /// With no env, the best policy is the one with the least held-out loss.
  void keep_least_loss();

  /// The last evaluation before a pause may have picked a best policy that a run with no pause never sees. Resume is
  /// exact, so that policy is copied aside, and stays only if nothing later beats it.
  std::optional<Path> set_aside_best(const RunFolder& folder) const;
  void keep_if_better(const Path& path);

  Archive make_checkpoint() const;
  void save(RunWriter* writer);
  void take_snapshot();
  void save_snapshot(RunWriter& writer);
  void write_policies(const RunFolder& folder, const Policy& last) const;
  void write_best(const RunFolder& folder) const;
  Status status() const;

  const Setup& setup_;
  Cluster& ranks_ = Cluster::current();
  ThreadPool threads_;
  std::optional<CurriculumState> curriculum_;
  std::unique_ptr<Learner> learner_;
  ScheduleClock schedules_{setup_.run()};
  Metrics metrics_;
  EnvStatistics statistics_;
  std::set<std::string> added_names_;  ///< Of the callback's metrics.
  std::optional<Ladder> ladder_;
  Ladder::Ratings ratings_;
  std::int64_t iterations_ = 0;
  std::int64_t saved_iterations_ = 0;
  std::optional<Best> best_;
  bool is_evaluation_due_ = false;  ///< A stop cut it short, so it comes first when the run goes on.
  Fallback fallback_;
  double learning_seconds_ = 0;  ///< Of the last iteration, without its evaluation.
  double snapshot_seconds_ = 0;  ///< What the last one took.
  double earlier_seconds_ = 0;   ///< Before this process resumed the run.
  Stopwatch watch_;
  double seconds_ = 0;  ///< Of the whole run, at the end of the last iteration.
};

}  // namespace rollick
