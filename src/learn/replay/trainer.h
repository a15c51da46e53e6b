#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "learn/learner.h"
#include "nn/backend.h"
#include "nn/collective.h"

namespace rollick {

struct ReplayOptions {
  std::size_t replay = 100'000;
  double passes = 4;
  std::size_t minibatch = 512;
  std::size_t accumulate = 1;
  Schedule learning_rate{{1e-3}};
  double value_weight = 1;
  double max_gradient_norm = 2;

  /// Declares the options under the algorithm's name, `table`.
  void declare(Options& options, const std::string& table);

  /// Parts of a minibatch that threads take whole. Stored runs depend on this rule.
  std::size_t shards() const { return std::clamp<std::size_t>(minibatch / 256, minibatch >= 128 ? 2 : 1, 64); }

  /// The weight of one row in a step of Adam.
  float row_weight() const { return 1 / static_cast<float>(minibatch * accumulate); }
};

/// The half of an algorithm with a replay that learns: it draws rows from a replay, and keeps its updates in step with
/// play.
class ReplayTrainer {
 public:
  /// Fills in all of a row, on the thread that has `shard`.
  using WriteRow = std::function<void(std::size_t shard, Random& random, float* row)>;

  /// `options`, `network` and the threads outlive it. `acting` is where the backend's `inference` runs.
  ReplayTrainer(const ReplayOptions& options, const NetworkSpec& network, std::span<const float> parameters,
                std::size_t columns, const LearnerContext& context, const Device& acting);

  const Backend& backend() const { return *backend_; }

  /// Makes the updates that are due once `added` records have gone into the replays of all ranks, none of which is
  /// empty. Returns the sum of each loss, or nothing if none was due.
  std::vector<LossSums> train(std::int64_t added, double progress, std::span<const Loss> losses,
                              const WriteRow& write_row, Metrics& metrics);

  /// In place of `train`, for an algorithm that decides itself when to update, and which groups. A row takes
  /// `row_flop`. Call `finish` after some updates, for the sum of each loss.
  void update(std::span<const Loss> losses, std::span<const GroupStep> groups, const WriteRow& write_row,
              double row_flop);
  std::vector<LossSums> finish();

  std::int64_t updates() const { return updates_; }
  ConstMatrixView minibatch() const { return minibatch_; }

  /// Counts the arithmetic of the searches between two readings.
  void count_acting(const SearchCounts& before, const SearchCounts& now, double flop);
  double arithmetic() const { return arithmetic_; }

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  void draw_minibatch(std::size_t number, const WriteRow& write_row);

  const ReplayOptions& options_;
  const NetworkSpec& network_;
  ThreadPool& threads_;
  std::uint64_t seed_;
  Collective collective_;
  std::unique_ptr<Backend> backend_;
  Range own_rows_;  ///< Of each minibatch.
  Matrix minibatch_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::span<const std::uint32_t>> shards_;
  std::int64_t updates_ = 0;
  double arithmetic_ = 0;
};

}  // namespace rollick
