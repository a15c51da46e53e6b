#include "evaluate/episodes.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/moments.h"
#include "core/os/signals.h"
#include "core/zones.h"
#include "envs/episodes.h"
#include "evaluate/ladder.h"
#include "policy/actor.h"

#include "rollick/error.h"

namespace rollick {
namespace {

/// The first episode of each row.
class FirstEpisodes {
 public:
  explicit FirstEpisodes(std::size_t rows) : tally_(rows), episodes_(rows) {}

  void add(const EnvBuffers& step) {
    tally_.add(step, [this](std::size_t row, const Episode& episode) {
      if (episodes_[row].length == 0) episodes_[row] = episode;
    });
  }

  bool going_on(const EnvBuffers& step, Range rows) const {
    for (std::size_t row = rows.first; row < rows.end(); ++row) {
      if (episodes_[row].length == 0 && step.acting[row] != 0) return true;
    }
    return false;
  }

  PlayedEpisode of(const EnvBuffers& step, Range rows) const {
    Moments rewards;
    Moments lengths;
    for (std::size_t row = rows.first; row < rows.end(); ++row) {
      const Episode episode =
          episodes_[row].length > 0 ? episodes_[row] : Episode{tally_.rewards[row], tally_.lengths[row]};
      if (episode.length == 0) continue;
      rewards.add(episode.total_reward);
      lengths.add(static_cast<double>(episode.length));
    }
    return {rewards.mean, lengths.mean, going_on(step, rows)};
  }

 private:
  EpisodeCounter tally_;
  std::vector<Episode> episodes_;
};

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

  ConstMatrixView act(const EnvBuffers& seen) {
    const auto ask = [&](std::size_t row, Planner::SearchInput& input) {
      std::copy_n(seen.observations[row], seen.observations.columns(), input.observation);
      for (std::size_t move = 0; move < moves_; ++move)
        input.mask[move] = seen.masks.rows() > 0 ? seen.masks[row][move] : 1;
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

/// Plays the first episode of each env in `indices`.
void play_batch(const Policy& policy, const EnvSource& source, const EpisodePlan& plan, Range indices,
                std::span<PlayedEpisode> played) {
  Zone zone(Activity::evaluation, "prepare");
  const std::unique_ptr<VecEnv> envs = source.make({indices, plan.seed, plan.purpose, true, plan.renderer});
  const EnvSpec& spec = envs->info().spec;
  const std::size_t agents = envs->info().agents;
  Actor actor(policy, spec, envs->rows());
  std::optional<SearchingActor> searcher;
  if (policy.model && plan.simulations > 0 && !plan.stochastic) searcher.emplace(policy, plan, envs->rows());
  std::vector<Random> randoms;
  for (std::size_t row = 0; plan.stochastic && row < envs->rows(); ++row) {
    randoms.push_back(generator(plan.seed, indices.first * agents + row, Purpose::evaluation_actions));
  }
  EnvBuffers buffers(envs->info(), envs->rows());
  FirstEpisodes episodes(envs->rows());
  envs->observe(buffers);
  if (plan.renderer != nullptr) plan.renderer->show(buffers.observations.view().row(0));
  for (std::int64_t step = 0; step < plan.max_steps && episodes.going_on(buffers, {0, indices.count * agents});
       ++step) {
    if (plan.interruptible) stop_if_asked();
    zone.next(Activity::inference, "act");
    if (!searcher) actor.act(buffers.observations, buffers.masks, randoms, buffers.items.view());
    const ConstMatrixView actions = searcher ? searcher->act(buffers) : actor.actions();
    actor.remember(buffers.acting);
    zone.next(Activity::env, "env step");
    envs->step(actions, buffers);
    episodes.add(buffers);
    for (std::size_t row = 0; row < envs->rows(); ++row) {
      if (buffers.ended(row)) actor.forget(row);
    }
    if (plan.renderer != nullptr)
      plan.renderer->show((buffers.ended(0) ? buffers.final_observations : buffers.observations).view().row(0));
  }
  for (std::size_t env = 0; env < indices.count; ++env) played[env] = episodes.of(buffers, {env * agents, agents});
}

}  // namespace

Evaluation play_episodes(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) {
  if (env.game() != nullptr) return evaluation_of(play_opponents(policy, *env.game(), plan, threads));
  const EnvInfo info = env.info();
  const bool shared = !info.one_thread && plan.renderer == nullptr;
  const std::size_t most =
      plan.renderer != nullptr ? 1 : (info.fixed_count > 0 ? info.fixed_count : evaluation_batch_envs);
  const std::size_t batches =
      std::min(plan.episodes, round_up((plan.episodes + most - 1) / most, shared ? threads.size() : 1));
  std::vector<PlayedEpisode> episodes(plan.episodes);
  threads.for_each(batches, shared, [&](std::size_t batch, std::size_t) {
    const Range indices = Range{0, plan.episodes}.part(batch, batches);
    play_batch(policy, env, plan, indices, std::span(episodes).subspan(indices.first, indices.count));
  });

  return evaluation_of(episodes);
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
