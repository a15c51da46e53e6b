#include "evaluate/episodes.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "core/moments.h"
#include "core/spaces.h"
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
        actions_(rows, 1, Matrix::Rows::tight) {}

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

/// Some of a plan's episodes, whose envs step together.
struct EpisodeBatch {
  Range indices;
  std::uint64_t seed;
};

/// Plays one role in the first episode of each env of a batch, by a policy or, if that is null, by a function.
class EvaluationWorker final : public PolicyWorker {
 public:
  EvaluationWorker(const Policy* policy, const ActionFunction& function, const EnvSource& source,
                   const EpisodePlan& plan, EpisodeBatch batch, bool shows)
      : PolicyWorker(policy, source.make({batch.indices, batch.seed, plan.purpose, true, plan.renderer}), batch.seed,
                     plan.stochastic),
        function_(function),
        renderer_(shows ? plan.renderer : nullptr),
        may_rejoin_(envs().info().in_python && (envs().info().agents > 1 || !envs().info().role.empty())),
        wanted_rows_(batch.indices.count * envs().info().agents),
        ended_(rows().count),
        actions_(function ? rows().count : 0, action_size(envs().info().spec.actions), Matrix::Rows::tight) {
    if (policy != nullptr && policy->model && plan.simulations > 0 && !plan.stochastic)
      searcher_.emplace(*policy, plan, rows().count);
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
    for (std::size_t row = 0; row < actions_.rows(); ++row) {
      if (buffers().acting[row] != 0)
        function_(buffers().observations.view().row(row), buffers().mask(row), actions_.view().row(row));
    }
    if (function_) return actions_;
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

  const ActionFunction& function_;
  Renderer* renderer_;
  bool may_rejoin_;  ///< An agent may have several stays in an episode. Its env idles once that episode is over.
  std::size_t wanted_rows_;     ///< A vector env of the user's may have more.
  std::vector<Episode> ended_;  ///< For each row, the sum of the stays that count and have ended.
  Matrix actions_;              ///< The function's.
  std::optional<SearchingActor> searcher_;
};

/// `policies` has one for each role, or only a null for the function.
Evaluation play_in_batches(const std::vector<const Policy*>& policies, const ActionFunction& function,
                           const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) {
  const EnvInfo info = env.info();
  const bool shared = !info.one_thread && plan.renderer == nullptr;
  const bool has_own_seeds = !plan.seeds.empty() && !info.in_python;
  std::size_t most = function || has_own_seeds ? 1 : evaluation_batch_envs;  // A function may remember the last step.
  if (info.fixed_count > 0) most = info.fixed_count;
  if (plan.renderer != nullptr) most = 1;
  const std::size_t batches =
      std::min(plan.episodes, round_up((plan.episodes + most - 1) / most, shared ? threads.size() : 1));
  std::vector players(policies.size(), std::vector<Players>(plan.episodes));
  threads.for_each(batches, shared, [&](std::size_t batch, std::size_t) {
    const Range indices = Range{0, plan.episodes}.part(batch, batches);
    const EpisodeBatch envs =
        has_own_seeds ? EpisodeBatch{{0, 1}, plan.seeds[indices.first]} : EpisodeBatch{indices, plan.seed};
    std::deque<EvaluationWorker> workers;
    std::vector<RolloutWorker*> all;
    for (std::size_t role = 0; role < policies.size(); ++role) {
      const Zone zone(Activity::evaluation, "prepare");
      all.push_back(&workers.emplace_back(policies[role], function, env.roles()[role], plan, envs, role == 0));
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

}  // namespace

Evaluation play_episodes(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) {
  if (env.game() == nullptr) return play_in_batches(policy.roles(), {}, env, plan, threads);
  if (!plan.seeds.empty())
    throw InputError("in a game, the episodes follow from one seed, so leave out the list of them");
  return evaluation_of(play_opponents(policy, *env.game(), plan, threads));
}

Evaluation play_episodes(const ActionFunction& function, const EnvSource& env, const EpisodePlan& plan) {
  if (env.game() != nullptr || env.has_roles() || env.info().item_tokens > 0)
    throw InputError(
        "a function cannot be evaluated in a game, among agents with different roles, or on listed actions");
  ThreadPool alone(1);
  return play_in_batches({nullptr}, function, env, plan, alone);
}

Evaluation evaluation_of(const std::vector<PlayedEpisode>& episodes) {
  Evaluation result{.episodes = std::ssize(episodes), .min_return = INFINITY, .max_return = -INFINITY};
  Moments returns;
  for (const PlayedEpisode& episode : episodes) {
    result.cut_short += episode.cut_short ? 1 : 0;
    returns.add(episode.total_reward);
    result.returns.push_back(episode.total_reward);
    result.lengths.push_back(episode.length);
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
