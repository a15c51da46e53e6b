#include "learn/collect/logging.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/spaces.h"
#include "core/work_limit.h"
#include "envs/random_actions.h"
#include "envs/rollout_worker.h"
#include "policy/actor.h"

namespace rollick {
namespace {

/// Each row has a fixed share of the episodes, so that short ones are not favoured.
class LoggingWorker final : public RolloutWorker {
 public:
  LoggingWorker(std::unique_ptr<VecEnv> given, const LoggedPlayer& player, std::size_t episodes, std::uint64_t seed,
                std::int64_t max_steps)
      : RolloutWorker(std::move(given), seed, Purpose::evaluation_actions),
        logged{TransitionColumns(envs().info())},
        player_(player),
        max_steps_(max_steps),
        actions_(rows().count, logged.columns.action.count, Matrix::Rows::tight),
        writer_(logged.columns, rows().count, 1, 1),
        under_way_(rows().count) {
    if (player.policy != nullptr) actor_.emplace(*player.policy, envs().info().spec, rows().count);
    for (std::size_t row = 0; row < rows().count; ++row)
      left_.push_back(Range{0, episodes}.part(row, rows().count).count);
  }

  LoggedSteps logged;

 private:
  bool is_done() const override { return std::ranges::max(left_) == 0; }

  ConstMatrixView act(Zone& /*zone*/) override {
    stop_if_asked();
    const EnvBuffers& now = buffers();
    if (actor_) {
      actor_->act(now.observations, now.masks, player_.stochastic ? randoms() : std::span<Random>());
      actor_->commit_states(now.acting);
    }
    for (std::size_t row = 0; row < rows().count; ++row) {
      if (now.acting[row] == 0) continue;
      if (actor_) {
        std::ranges::copy(actor_->actions().row(row), actions_[row]);
      } else if (player_.function) {
        player_.function(now.observations.view().row(row), actions_.view().row(row));
      } else {
        draw_action(envs().info().spec.actions, now.mask(row), randoms()[row], actions_[row]);
      }
      writer_.begin(row, now.observations[row], actions_[row], now.mask(row));
    }
    return actions_;
  }

  void record(Zone& /*zone*/) override {
    for (std::size_t row = 0; row < rows().count; ++row) {
      writer_.record(row, buffers());
      std::vector<float>& episode = under_way_[row];
      if (left_[row] > 0) episode.insert(episode.end(), writer_.finished.begin(), writer_.finished.end());
      writer_.finished.clear();
      if (actor_ && buffers().ended(row)) actor_->reset_state(row);
      const std::size_t length = episode.size() / logged.columns.count;
      if (length == 0 || (!buffers().ended(row) && static_cast<std::int64_t>(length) < max_steps_)) continue;
      logged.values.insert(logged.values.end(), episode.begin(), episode.end());
      logged.ended.resize(logged.ended.size() + length);
      logged.ended.back() = 1;
      episode.clear();
      --left_[row];
    }
  }

  const LoggedPlayer& player_;
  std::int64_t max_steps_;
  std::optional<Actor> actor_;
  Matrix actions_;
  TransitionWriter writer_;
  std::vector<std::vector<float>> under_way_;
  std::vector<std::size_t> left_;
};

}  // namespace

LoggedSteps log_episodes(const EnvSource& env, const LoggedPlayer& player, std::size_t episodes, std::uint64_t seed,
                         std::int64_t max_steps) {
  const EnvInfo info = env.info();
  if (info.item_tokens > 0)
    throw InputError(fmt::format("{} lists its actions at each step, which data cannot hold", info.name));
  // A function may keep state from one step to the next, so it plays in one env.
  const std::size_t envs = info.fixed_count > 0 ? info.fixed_count : 1;
  LoggingWorker worker(env.make({{0, envs}, seed, Purpose::logged_envs}), player, episodes, seed, max_steps);
  worker.run(SIZE_MAX);
  return std::move(worker.logged);
}

}  // namespace rollick
