#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/os/system.h"
#include "core/sharing_trial.h"
#include "learn/learner.h"

namespace rollick {

/// A RolloutWorker for a Collector.
class TrainingWorker : public RolloutWorker {
 public:
  TrainingWorker(std::unique_ptr<VecEnv> given, std::uint64_t seed)
      : RolloutWorker(std::move(given), seed, Purpose::training_actions) {}

  EpisodeLog log;

 protected:
  void end_episode(std::size_t row, const Episode& episode) override {
    log.add(steps_taken(), rows().first + row, episode);
  }
};

/// Shares this rank's envs out among workers, runs them on the threads, and owns the statistics of their episodes and
/// their part of a checkpoint. No result depends on the number of workers.
///
/// `Worker` is a TrainingWorker, or else has a `log` and goes through `collect_with`.
template <typename Worker>
class Collector {
 public:
  /// `envs` counts those of all ranks. `make(batch)` returns the worker for some of the envs. There are
  /// `wanted_workers` workers, or as near as the env allows.
  template <typename Make>
  Collector(const LearnerContext& context, std::size_t envs, std::size_t wanted_workers, const Make& make)
      : threads_(context.threads),
        ranks_(context.ranks),
        all_envs_(envs),
        own_envs_(ranks_.share_of(envs)),
        workers_(context.env.info().one_thread ? 1 : std::min(own_envs_.count, wanted_workers)) {
    threads_.for_each(workers_.size(), [&](std::size_t index, std::size_t) {
      workers_[index] = make(EnvBatch{own_envs_.part(index, workers_.size()), context.seed, Purpose::training_envs});
    });
    for (const auto& worker : workers_) logs_.push_back(&worker->log);
  }

  /// Takes so many steps in each env. If the workers share a GPU's batches, `groups` holds them all.
  void collect(std::size_t steps, std::span<const RolloutWorker::Group> groups = {}) {
    if (!groups.empty()) {
      RolloutWorker::run_in_groups(groups, threads_, steps);
    } else if (!is_lent_) {
      const Stopwatch watch;
      for_each([steps](RolloutWorker& worker) { worker.run(steps); });
      sharing_.add(watch.seconds());
    }
    merge_logs();
  }

  /// Hands over the only worker. From now on the caller runs it before each `collect`.
  RolloutWorker& lend_worker() {
    is_lent_ = true;
    return *workers_[0];
  }

  /// For envs that do not move in step with each other: calls `play(worker, thread)` for each worker.
  template <typename Play>
  void collect_with(const Play& play) {
    threads_.for_each(workers_.size(), [&](std::size_t index, std::size_t thread) { play(*workers_[index], thread); });
    merge_logs();
  }

  /// Calls `work(worker)` for each: on the threads, unless `collect` is faster without them.
  template <typename Work>
  void for_each(const Work& work) {
    threads_.for_each(workers_.size(), sharing_.shares(),
                      [&](std::size_t index, std::size_t) { work(*workers_[index]); });
  }

  const std::vector<std::unique_ptr<Worker>>& workers() const { return workers_; }  ///< In the order of their envs.

  RecentEpisodes& episodes() { return episodes_; }
  const RecentEpisodes& episodes() const { return episodes_; }
  SuccessCounts success_counts() const { return success_counts_; }  ///< Of all ranks, in the last iteration.
  double own_episode_count() const { return own_episode_count_; }   ///< Since this object was made.

  /// Joins the arrays that `array_of(worker)` gives.
  template <typename ArrayOf>
  auto in_env_order(const ArrayOf& array_of) const {
    std::vector<typename decltype(array_of(*workers_[0]))::value_type> all;
    for (const auto& worker : workers_) {
      const auto part = array_of(*worker);
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }

  /// Saves or loads a span that each worker has, with an equal part for each env.
  template <typename ArrayOf>
  void save_array(Archive& archive, const char* name, const ArrayOf& array_of) const {
    ranks_.put_shared(archive, name, in_env_order(array_of));
  }

  template <typename ArrayOf>
  void load_array(const Archive& archive, const char* name, const ArrayOf& array_of) {
    auto all = in_env_order(array_of);
    ranks_.get_shared(archive, name, all, all_envs_);
    const auto* next = all.data();
    for (const auto& worker : workers_) {
      const auto part = array_of(*worker);
      std::copy_n(next, part.size(), part.begin());
      next += part.size();
    }
  }

  void save(Archive& archive) const {
    episodes_.save(archive);
    save_array(archive, "envs.records", records_of);
    for_each_array([&](const char* name, const auto& array_of) { save_array(archive, name, array_of); });
  }

  /// Load a learner's own arrays first, since envs that cannot be restored make the workers drop their episodes.
  void load(const Archive& archive) {
    episodes_.load(archive);
    for_each_array([&](const char* name, const auto& array_of) { load_array(archive, name, array_of); });
    std::vector<char> records = in_env_order(records_of);
    ranks_.get_shared(archive, "envs.records", records, all_envs_);
    const std::size_t each = records.size() / own_envs_.count;
    for (std::size_t index = 0; index < workers_.size(); ++index) {
      const Range envs = Range{0, own_envs_.count}.part(index, workers_.size());
      workers_[index]->load_envs({records.data() + envs.first * each, envs.count * each});
    }
  }

 private:
  static std::string records_of(const Worker& worker) { return worker.save_envs(); }

  template <typename Visit>
  static void for_each_array(const Visit& visit) {
    visit("envs.action_generators", [](Worker& worker) { return worker.randoms(); });
    visit("envs.episode_returns", [](Worker& worker) { return worker.episode_returns(); });
    visit("envs.episode_lengths", [](Worker& worker) { return worker.episode_lengths(); });
  }

  void merge_logs() {
    const Zone zone(Activity::learning, "episodes");
    for (const EpisodeLog* log : logs_) own_episode_count_ += static_cast<double>(log->count());
    success_counts_ = EpisodeLog::merge(logs_, ranks_, episodes_);
  }

  ThreadPool& threads_;
  Ranks& ranks_;
  std::size_t all_envs_;
  Range own_envs_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<EpisodeLog*> logs_;
  RecentEpisodes episodes_;
  SuccessCounts success_counts_;
  double own_episode_count_ = 0;
  bool is_lent_ = false;
  SharingTrial sharing_;
};

}  // namespace rollick
