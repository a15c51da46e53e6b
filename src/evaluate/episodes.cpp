#include "evaluate/episodes.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/moments.h"
#include "core/zones.h"
#include "envs/episodes.h"
#include "nn/actor.h"
#include "nn/native/native.h"

namespace rollick {
namespace {

/// A batch steps until its longest episode ends, so a larger one wastes more.
constexpr std::size_t batch_envs = 16;

/// Plays the first episode of each env in `indices`. Returns how many were cut short.
std::int64_t play_batch(const Policy& policy, const EnvSource& source, const EpisodePlan& plan, Range indices,
                        std::span<Episode> episodes) {
  Zone zone(Activity::evaluation, "prepare");
  const std::unique_ptr<VecEnv> envs = source.make({indices, plan.seed, plan.purpose});
  const EnvSpec& spec = envs->info().spec;
  Actor actor(spec, policy.normalizer,
              native::make_inference(policy.network, policy.parameters, Actor::outputs_for(spec.actions)),
              indices.count);
  std::vector<Random> randoms;
  for (std::size_t i = indices.first; plan.stochastic && i < indices.end(); ++i) {
    randoms.push_back(generator(plan.seed, i, Purpose::evaluation_actions));
  }
  EnvBuffers buffers(envs->info(), indices.count);
  EpisodeTally tally(indices.count);
  auto unfinished = static_cast<std::int64_t>(indices.count);
  envs->observe(buffers);
  for (std::int64_t step = 0; unfinished > 0 && step < plan.max_steps; ++step) {
    zone.next(Activity::inference, "act");
    actor.act(buffers.observations, buffers.masks, randoms);
    zone.next(Activity::env, "env step");
    envs->step(actor.actions(), buffers);
    tally.add(buffers, [&](std::size_t row, const Episode& episode) {
      if (episodes[row].length > 0) return;
      episodes[row] = episode;
      --unfinished;
    });
  }
  for (std::size_t row = 0; row < indices.count; ++row) {
    if (episodes[row].length == 0) episodes[row] = {tally.rewards[row], tally.lengths[row]};
  }
  return unfinished;
}

}  // namespace

Evaluation play_episodes(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) {
  const std::size_t batches =
      std::min(plan.episodes, round_up((plan.episodes + batch_envs - 1) / batch_envs, threads.size()));
  std::vector<Episode> episodes(plan.episodes);
  std::vector<std::int64_t> cut_short(batches);
  threads.for_each(batches, [&](std::size_t batch, std::size_t) {
    const Range indices = Range{0, plan.episodes}.part(batch, batches);
    cut_short[batch] =
        play_batch(policy, env, plan, indices, std::span(episodes).subspan(indices.first, indices.count));
  });

  Evaluation result{
      .episodes = static_cast<std::int64_t>(plan.episodes), .min_return = INFINITY, .max_return = -INFINITY};
  Moments returns;
  for (const Episode& episode : episodes) {
    returns.add(episode.total_reward);
    result.mean_return += episode.total_reward;  // A plain sum keeps the mean of whole numbers free of rounding noise.
    result.mean_length += static_cast<double>(episode.length);
    result.min_return = std::min(result.min_return, episode.total_reward);
    result.max_return = std::max(result.max_return, episode.total_reward);
  }
  result.mean_return /= returns.count;
  result.mean_length /= returns.count;
  result.std_return = std::sqrt(returns.variance());
  for (const std::int64_t count : cut_short) result.cut_short += count;
  return result;
}

}  // namespace rollick
