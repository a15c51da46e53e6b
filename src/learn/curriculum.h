#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "learn/learner.h"

namespace rollick {

/// When a stage is left. The curriculum has one of these, and a stage may change it.
struct StageRule {
  std::optional<double> success{};
  double promote = 0.8;
  double demote = 0.1;
  std::size_t window = 200;

  void declare(Options& options, const std::string& prefix);
};

struct StageSpec {
  std::unique_ptr<ConfiguredEnv> env{};
  std::optional<double> learning_rate{};
  StageRule rule{};
};

/// Envs to train in, from the easiest to the task itself.
class Curriculum {
 public:
  void declare(Options& options);

  /// Builds each stage's env, by laying its settings over the env.* among `options`. Throws InputError.
  void finalize(const Options& options, const EnvSource& env);

  const std::vector<StageSpec>& stages() const { return stages_; }

 private:
  std::vector<std::vector<Setting>> tables_;
  StageRule rule_;
  std::vector<StageSpec> stages_;
};

/// Where a run is in a curriculum, which has stages and outlives it.
class CurriculumState {
 public:
  explicit CurriculumState(const Curriculum& curriculum) : stages_(curriculum.stages()) {}

  /// Counts an iteration, appends its metrics, and promotes or demotes.
  void add(const SuccessCounts& success_counts, Metrics& metrics);

  Stage current_stage() const;
  std::size_t stage() const { return stage_; }  ///< From 0.
  std::size_t stage_count() const { return stages_.size(); }

  /// The share of successes over the fewest of the stage's latest iterations that fill its window, or over all of them.
  /// Empty if no episode has ended.
  std::optional<double> success() const;

  /// Episodes since the final stage was entered; 0 in any other stage.
  std::int64_t episodes_at_task() const { return stage_ + 1 == stages_.size() ? episodes_ : 0; }

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  SuccessCounts in_window() const;

  const std::vector<StageSpec>& stages_;
  std::size_t stage_ = 0;
  std::int64_t changes_ = 0;
  std::int64_t episodes_ = 0;
  std::deque<SuccessCounts> window_;
};

}  // namespace rollick
