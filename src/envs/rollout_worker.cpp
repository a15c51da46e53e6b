#include "envs/rollout_worker.h"

#include <algorithm>
#include <atomic>

#include "core/work_limit.h"

namespace rollick {

RolloutWorker::RolloutWorker(std::unique_ptr<VecEnv> envs, std::uint64_t seed, Purpose actions)
    : envs_(std::move(envs)),
      rows_{envs_->indices().first * envs_->info().agents, envs_->rows()},
      buffers_(envs_->info(), rows_.count),
      returns_(rows_.count),
      lengths_(rows_.count),
      clips_rewards_(actions == Purpose::training_actions && envs_->info().clips_rewards) {
  for (std::size_t row = rows_.first; row < rows_.end(); ++row) randoms_.push_back(generator(seed, row, actions));
}

void RolloutWorker::run(std::size_t steps) {
  Zone zone(Activity::env, "observe");
  start_run(zone);
  for (std::size_t left = steps; left > 0 && !is_done(); --left) step(act(zone), zone);
  end(zone);
}

void RolloutWorker::run_in_groups(std::span<const Group> groups, ThreadPool& threads, std::size_t steps) {
  const auto on_threads = [&threads](const Group& group, const auto& work) {
    threads.for_each(group.workers.size(), [&](std::size_t index, std::size_t) {
      Zone zone(Activity::env, "observe");
      work(*group.workers[index], zone);
    });
  };
  const auto start = [](const Group& group) {
    const Zone zone(Activity::inference, "launch");
    group.batch->start();
  };
  const auto wait = [](const Group& group) {
    const Zone zone(Activity::inference, "wait for the device");
    group.batch->wait();
  };
  for (const Group& group : groups) {
    on_threads(group, [](RolloutWorker& worker, Zone& zone) {
      worker.start_run(zone);
      worker.start_acting(zone);
    });
    start(group);
  }
  for (std::size_t left = steps; left > 0; --left) {
    for (const Group& group : groups) {
      wait(group);
      on_threads(group, [left](RolloutWorker& worker, Zone& zone) {
        worker.step(worker.act(zone), zone);
        if (left > 1) worker.start_acting(zone);
      });
      if (left > 1) start(group);
    }
  }
  for (const Group& group : groups) {
    while (true) {
      std::atomic<bool> more = false;
      on_threads(group, [&more](RolloutWorker& worker, Zone& zone) {
        if (worker.exchange_values(zone)) more = true;
      });
      if (!more) break;
      start(group);
      wait(group);
    }
    on_threads(group, [](RolloutWorker& worker, Zone& zone) { worker.end(zone); });
  }
}

void RolloutWorker::run_together(std::span<RolloutWorker* const> workers, std::size_t steps) {
  if (workers.size() == 1) return workers[0]->run(steps);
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
  stop_before_step(buffers_.acting);
  envs_->step(actions, buffers_);
  ++steps_taken_;
  if (clips_rewards_) {
    true_rewards_ = buffers_.rewards;
    for (float& reward : buffers_.rewards) reward = std::clamp(reward, -1.0F, 1.0F);
  }
  record(zone);
  if (clips_rewards_) buffers_.rewards = true_rewards_;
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
