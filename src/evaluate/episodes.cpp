#include "evaluate/episodes.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "core/moments.h"
#include "core/os/signals.h"
#include "core/zones.h"
#include "evaluate/ladder.h"
#include "evaluate/policy_worker.h"

#include "rollick/error.h"

namespace rollick {
namespace {

/// Chooses each row's action by searching a policy's model.
class SearchingActor {
 public:
  SearchingActor(const Policy& policy, const EpisodePlan& plan, std::size_t rows)
      : search_(playing_search(plan.simulations, &policy)),
        moves_(model_of(policy).shape.moves),
        planner_(policy, search_,
                 trees_for(search_, rows, LearnedModel::state_size(model_of(policy).shape), 1, moves_)),
        actions_(rows, 1, Matrix::Rows::tight) {
    planner_.model().obeys_signals = plan.interruptible;
  }

  ConstMatrixView act(const EnvBuffers& buffers) {
    const auto ask = [&](std::size_t row, Planner::SearchInput& input) {
      std::copy_n(buffers.observations[row], buffers.observations.columns(), input.observation);
      for (std::size_t move = 0; move < moves_; ++move)
        input.mask[move] = buffers.masks.rows() > 0 ? buffers.masks[row][move] : 1;
      input.random = &unused_;
    };
    planner_.plan(actions_.rows(), false, ask, [&](std::size_t row, const Decision& decision) {
      actions_[row][0] = static_cast<float>(decision.best);
    });
    return actions_;
  }

 private:
  SearchOptions search_;
  std::size_t moves_;
  Planner planner_;
  Matrix actions_;
  Random unused_;
};

/// The agents that took part in one env's episode.
struct Players {
  Moments rewards;
  Moments lengths;
  bool still_playing = false;

  void merge(const Players& other) {
    rewards.merge(other.rewards);
    lengths.merge(other.lengths);
    still_playing = still_playing || other.still_playing;
  }
};

/// Plays one role in the first episode of each env in `indices`.
class EvaluationWorker final : public PolicyWorker {
 public:
  EvaluationWorker(const Policy& policy, const EnvSource& source, const EpisodePlan& plan, Range indices, bool shows)
      : PolicyWorker(policy, source.make({indices, plan.seed, plan.purpose, true, plan.renderer}), plan.seed,
                     plan.stochastic),
        plan_(plan),
        renderer_(shows ? plan.renderer : nullptr),
        may_rejoin_(envs().info().in_python && (envs().info().agents > 1 || !envs().info().role.empty())),
        wanted_rows_(indices.count * envs().info().agents),
        ended_(rows().count) {
    if (policy.model && plan.simulations > 0 && !plan.stochastic) searcher_.emplace(policy, plan, rows().count);
  }

  Players players_of(std::size_t env) const {
    const Range agents{env * envs().info().agents, envs().info().agents};
    Players players{{}, {}, is_playing(agents)};
    for (std::size_t row = agents.first; row < agents.end(); ++row) {
      Episode episode = ended_[row];
      if (counts_on(row)) episode += episode_so_far(row);
      if (episode.length == 0) continue;
      players.rewards.add(episode.total_reward);
      players.lengths.add(static_cast<double>(episode.length));
    }
    return players;
  }

 private:
  bool counts_on(std::size_t row) const { return may_rejoin_ || ended_[row].length == 0; }

  bool is_playing(Range some) const {
    for (std::size_t row = some.first; row < some.end(); ++row) {
      if (counts_on(row) && buffers().acting[row] != 0) return true;
    }
    return false;
  }

  bool is_done() const override { return !is_playing({0, wanted_rows_}); }

  void begin(Zone& /*zone*/) override {
    if (renderer_ != nullptr) renderer_->show(buffers().observations.view().row(0));
  }

  ConstMatrixView act(Zone& zone) override {
    if (plan_.interruptible) stop_if_asked();
    if (!searcher_) return PolicyWorker::act(zone);
    zone.next(Activity::inference, "act");
    return searcher_->act(buffers());
  }

  void record(Zone& zone) override {
    PolicyWorker::record(zone);
    if (renderer_ != nullptr)
      renderer_->show((buffers().ended(0) ? buffers().final_observations : buffers().observations).view().row(0));
  }

  void end_episode(std::size_t row, const Episode& episode) override {
    if (counts_on(row)) ended_[row] += episode;
  }

  const EpisodePlan& plan_;
  Renderer* renderer_;
  bool may_rejoin_;  ///< An agent may have several stays in an episode. Its env idles once that episode is over.
  std::size_t wanted_rows_;     ///< A vector env of the user's may have more.
  std::vector<Episode> ended_;  ///< For each row, the sum of the stays that count and have ended.
  std::optional<SearchingActor> searcher_;
};

}  // namespace

Evaluation play_episodes(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) {
  if (env.game() != nullptr) return evaluation_of(play_opponents(policy, *env.game(), plan, threads));
  const EnvInfo info = env.info();
  const bool shared = !info.one_thread && plan.renderer == nullptr;
  const std::size_t most =
      plan.renderer != nullptr ? 1 : (info.fixed_count > 0 ? info.fixed_count : evaluation_batch_envs);
  const std::size_t batches =
      std::min(plan.episodes, round_up((plan.episodes + most - 1) / most, shared ? threads.size() : 1));
  const std::vector<const Policy*> policies = policy.roles();
  std::vector players(policies.size(), std::vector<Players>(plan.episodes));
  threads.for_each(batches, shared, [&](std::size_t batch, std::size_t) {
    const Range indices = Range{0, plan.episodes}.part(batch, batches);
    std::deque<EvaluationWorker> workers;
    std::vector<RolloutWorker*> all;
    for (std::size_t role = 0; role < policies.size(); ++role) {
      const Zone zone(Activity::evaluation, "prepare");
      all.push_back(&workers.emplace_back(*policies[role], env.roles()[role], plan, indices, role == 0));
    }
    RolloutWorker::run_together(all, static_cast<std::size_t>(plan.max_steps));
    for (std::size_t role = 0; role < policies.size(); ++role) {
      for (std::size_t i = 0; i < indices.count; ++i) players[role][indices.first + i] = workers[role].players_of(i);
    }
  });

  std::vector<PlayedEpisode> episodes;
  std::map<std::string, Moments> by_role;
  for (std::size_t episode = 0; episode < plan.episodes; ++episode) {
    Players all = players[0][episode];
    for (std::size_t role = 1; role < policies.size(); ++role) all.merge(players[role][episode]);
    episodes.push_back({all.rewards.mean, all.lengths.mean, all.still_playing});
    for (std::size_t role = 0; env.has_roles() && role < policies.size(); ++role)
      by_role[policies[role]->role].merge(players[role][episode].rewards);
  }
  Evaluation evaluation = evaluation_of(episodes);
  for (const auto& [role, rewards] : by_role) evaluation.role_returns[role] = rewards.mean;
  return evaluation;
}

Evaluation evaluation_of(const std::vector<PlayedEpisode>& episodes) {
  Evaluation result{.episodes = std::ssize(episodes), .min_return = INFINITY, .max_return = -INFINITY};
  Moments returns;
  for (const PlayedEpisode& episode : episodes) {
    result.cut_short += episode.cut_short ? 1 : 0;
    returns.add(episode.total_reward);
    result.mean_return += episode.total_reward;  // A plain sum keeps the mean of whole numbers free of rounding noise.
    result.mean_length += episode.length;
    result.min_return = std::min(result.min_return, episode.total_reward);
    result.max_return = std::max(result.max_return, episode.total_reward);
  }
  result.mean_return /= returns.count;
  result.mean_length /= returns.count;
  result.std_return = std::sqrt(returns.variance());

  return result;
}

}  // namespace rollick
