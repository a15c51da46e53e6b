#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/seeds.h"
#include "core/thread_pool.h"
#include "core/zones.h"
#include "envs/vec_env.h"
#include "nn/shared_batch.h"

namespace rollick {

struct Episode {
  double total_reward = 0;
  std::int64_t length = 0;

  Episode& operator+=(const Episode& later) {
    total_reward += later.total_reward;
    length += later.length;
    return *this;
  }
};

/// Steps a batch of envs on one thread. It owns the envs, a generator for each row's actions, and the sums of the
/// episodes that are under way. Every learner, evaluation and calibration derives from it, and says only how to act and
/// what to keep.
class alignas(cache_line) RolloutWorker {
 public:
  /// A row's generator depends only on the seed, the purpose and the row's number in the whole run.
  RolloutWorker(std::unique_ptr<VecEnv> envs, std::uint64_t seed, Purpose actions);
  virtual ~RolloutWorker() = default;

  /// Takes so many steps, or fewer if `is_done`.
  void run(std::size_t steps);

  /// Workers whose rows go to a GPU together.
  struct Group {
    std::vector<RolloutWorker*> workers;
    std::unique_ptr<SharedBatch> batch;
  };

  /// The same for groups that take turns, so that the threads step one group's envs while the GPU acts for another.
  static void run_in_groups(std::span<const Group> groups, ThreadPool& threads, std::size_t steps);

  /// The same for the workers of an env's roles, which all act before their envs step.
  static void run_together(std::span<RolloutWorker* const> workers, std::size_t steps);

  /// Drops the episodes that are under way, and goes on in the envs that `make` returns, which have the same spaces.
  template <typename Make>
  void replace_envs(const Make& make) {
    envs_.reset();  // A Python env may hold what its successor needs, such as a port.
    envs_ = make();
    drop_episodes();
  }

  std::string save_envs() const { return envs_->save(); }

  /// Call it after the arrays below have been loaded. Envs that cannot be restored start new episodes.
  void load_envs(std::string_view records);

  const VecEnv& envs() const { return *envs_; }
  Range rows() const { return rows_; }  ///< The rows' numbers in the whole run.

  // A checkpoint holds these, with an entry for each row.
  std::span<Random> randoms() { return randoms_; }
  std::span<double> episode_returns() { return returns_; }
  std::span<std::int64_t> episode_lengths() { return lengths_; }

 protected:
  // Each hook may move `zone` on, to have its time counted under another name.

  /// Before the first step of a `run`.
  virtual void begin(Zone& /*zone*/) {}

  /// In a group: puts the inputs of the next `act` into the batch.
  virtual void start_acting(Zone& /*zone*/) {}

  /// The actions for `buffers`, as [rows, action size] with tight rows.
  virtual ConstMatrixView act(Zone& zone) = 0;

  /// After the envs have stepped, with the results in `buffers`.
  virtual void record(Zone& /*zone*/) {}

  /// After `record`, for each row whose episode has ended. `row` counts from this worker's first.
  virtual void end_episode(std::size_t /*row*/, const Episode& /*episode*/) {}

  virtual bool is_done() const { return false; }

  /// In a group, after the last step: takes the outputs for the rows that the last call put into the batch, and puts in
  /// more rows whose values it needs. Returns whether it did.
  virtual bool exchange_values(Zone& /*zone*/) { return false; }

  /// After the last step of a `run`.
  virtual void end(Zone& /*zone*/) {}

  /// Forgets all else that depends on the episodes that are under way.
  virtual void forget_episodes() {}

  const EnvBuffers& buffers() const { return buffers_; }
  std::size_t steps_taken() const { return steps_taken_; }  ///< In this `run`. It goes up just before `record`.
  VecEnv& own_envs() { return *envs_; }
  Episode episode_so_far(std::size_t row) const { return {returns_[row], lengths_[row]}; }

 private:
  void start_run(Zone& zone);
  void step(ConstMatrixView actions, Zone& zone);
  void drop_episodes();

  std::unique_ptr<VecEnv> envs_;
  Range rows_;
  std::size_t steps_taken_ = 0;
  EnvBuffers buffers_;
  Buffer<Random> randoms_;
  Buffer<double> returns_;
  Buffer<std::int64_t> lengths_;
  bool clips_rewards_;
  Buffer<float> true_rewards_;
};

}  // namespace rollick
