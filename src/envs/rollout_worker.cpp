#include "envs/rollout_worker.h"

#include <algorithm>

namespace rollick {

RolloutWorker::RolloutWorker(std::unique_ptr<VecEnv> envs, std::uint64_t seed, Purpose actions)
    : envs_(std::move(envs)),
      rows_{envs_->indices().first * envs_->info().agents, envs_->rows()},
      buffers_(envs_->info(), rows_.count),
      returns_(rows_.count),
      lengths_(rows_.count) {
  for (std::size_t row = rows_.first; row < rows_.end(); ++row) randoms_.push_back(generator(seed, row, actions));
}

void RolloutWorker::run(std::size_t steps) {
  RolloutWorker* const self = this;
  run_in_turns({&self, 1}, steps);
}

void RolloutWorker::run_in_turns(std::span<RolloutWorker* const> workers, std::size_t steps) {
  Zone zone(Activity::env, "observe");
  const bool overlap = workers.size() > 1;
  for (RolloutWorker* worker : workers) {
    if (worker != workers[0]) zone.next(Activity::env, "observe");
    worker->start_run(zone);
    if (overlap) worker->start_acting(zone);
  }
  for (std::size_t left = steps; left > 0 && !std::ranges::all_of(workers, &RolloutWorker::is_done); --left) {
    for (RolloutWorker* worker : workers) {
      worker->step(worker->act(zone), zone);
      if (overlap && left > 1) worker->start_acting(zone);
    }
  }
  for (RolloutWorker* worker : workers) worker->end(zone);
}

void RolloutWorker::run_together(std::span<RolloutWorker* const> workers, std::size_t steps) {
  if (workers.size() == 1) return run_in_turns(workers, steps);
  Zone zone(Activity::env, "observe");
  for (RolloutWorker* worker : workers) worker->start_run(zone);
  std::vector<ConstMatrixView> actions(workers.size());
  for (std::size_t left = steps; left > 0 && !std::ranges::all_of(workers, &RolloutWorker::is_done); --left) {
    for (std::size_t i = 0; i < workers.size(); ++i) workers[i]->envs_->announce(actions[i] = workers[i]->act(zone));
    for (std::size_t i = 0; i < workers.size(); ++i) workers[i]->step(actions[i], zone);
  }
  for (RolloutWorker* worker : workers) worker->end(zone);
}

void RolloutWorker::start_run(Zone& zone) {
  envs_->observe(buffers_);
  steps_taken_ = 0;
  begin(zone);
}

void RolloutWorker::step(ConstMatrixView actions, Zone& zone) {
  zone.next(Activity::env, "env step");
  envs_->step(actions, buffers_);
  ++steps_taken_;
  record(zone);
  for (std::size_t row = 0; row < rows_.count; ++row) {
    returns_[row] += buffers_.rewards[row];
    lengths_[row] += buffers_.acted[row];
    if (!buffers_.ended(row)) continue;
    if (lengths_[row] > 0) end_episode(row, episode_so_far(row));
    returns_[row] = 0;
    lengths_[row] = 0;
  }
}

void RolloutWorker::load_envs(std::string_view records) {
  envs_->load(records);
  if (!envs_->info().restorable) drop_episodes();
}

void RolloutWorker::drop_episodes() {
  std::ranges::fill(returns_, 0.0);
  std::ranges::fill(lengths_, 0);
  forget_episodes();
}

}  // namespace rollick
