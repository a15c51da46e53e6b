#include "learn/ppo/lane.h"

#include <algorithm>

#include "core/zones.h"
#include "kernels/advantages.h"
#include "kernels/elementwise.h"
#include "kernels/targets.h"

namespace rollick {
namespace {

constexpr float max_normalized_reward = 10;

/// A shared network gives values as it acts. A separate critic waits until it can take whole tiles.
Actor make_actor(const PpoOptions& options, const EnvSpec& env, const Backend& backend, const Normalizer& normalizer,
                 std::size_t rows) {
  std::vector<std::string> outputs = Actor::outputs_for(env.actions);
  if (options.network.shared) outputs.emplace_back("value");
  return {env, normalizer, backend.inference(outputs), rows, options.network.shared ? 1U : 0U};
}

}  // namespace

Lane::Lane(const PpoOptions& options, const Workplace& workplace, const Backend& backend, const Normalizer& normalizer,
           Range indices, MatrixView rollout)
    : options_(options),
      normalizer_(normalizer),
      indices_(indices),
      rollout_(rollout),
      envs_(workplace.env.make({indices, workplace.seed, Purpose::training_envs})),
      columns_(envs_->info()),
      buffers_(envs_->info(), indices.count),
      actor_(make_actor(options, envs_->info().spec, backend, normalizer, indices.count)),
      critic_(backend.inference({"value"})),
      carried_{{}, EpisodeTally(indices.count), Buffer<double>(indices.count)},
      normalized_(normalizer.enabled() ? indices.count : 0, columns_.observation.count),
      rewards_(options.horizon, indices.count),
      continues_(rewards_),
      final_values_(rewards_),
      advantages_(rewards_),
      values_(options.horizon + 1, indices.count),
      values_by_row_(options.network.shared ? 0 : 1, rollout.rows),
      observation_sums_(normalized_.rows() * normalized_.columns()),
      return_sums_(options.normalize_rewards ? indices.count : 0),
      target_moments_(indices.count) {
  for (std::size_t env = indices.first; env < indices.end(); ++env) {
    carried_.randoms.push_back(generator(workplace.seed, env, Purpose::training_actions));
  }
  finished_.reserve(RecentEpisodes::capacity);
}

void Lane::collect() {
  Zone zone(Activity::learning, "record");
  std::fill(observation_sums_.begin(), observation_sums_.end(), Sums{});
  std::fill(return_sums_.begin(), return_sums_.end(), Sums{});
  finished_.clear();
  finished_count_ = 0;
  zone.next(Activity::env, "observe");
  envs_->observe(buffers_);
  for (std::size_t step = 0; step < options_.horizon; ++step) {
    zone.next(Activity::inference, "act");
    actor_.act(buffers_.observations, buffers_.masks, carried_.randoms);
    zone.next(Activity::learning, "record");
    record_action(step);
    zone.next(Activity::env, "env step");
    envs_->step(actor_.actions(), buffers_);
    zone.next(Activity::learning, "record");
    if (!record_outcome(step)) continue;
    zone.next(Activity::inference, "bootstrap");
    bootstrap(step);
  }
  zone.next(Activity::inference, "value");
  value_observations();
  add_to_counter(counters::inference_batches, static_cast<double>(options_.horizon));
  add_to_counter(counters::inference_rows, static_cast<double>(rollout_.rows));
}

void Lane::record_action(std::size_t step) {
  const ConstMatrixView inputs = actor_.inputs();
  const ConstMatrixView samples = actor_.samples();
  for (std::size_t env = 0; env < indices_.count; ++env) {
    float* row = rollout_[env * options_.horizon + step];
    std::copy_n(inputs[env], inputs.columns, row);
    for (std::size_t i = 0; i < samples.rows; ++i) row[columns_.action.first + i] = samples[i][env];
    if (columns_.mask.count > 0) std::copy_n(buffers_.masks[env], columns_.mask.count, row + columns_.mask.first);
    row[columns_.log_probability] = actor_.log_probabilities()[env];
  }
  if (options_.network.shared) std::copy_n(actor_.last_output(), indices_.count, values_[step]);
  for (std::size_t env = 0; env < normalized_.rows(); ++env) {
    for (std::size_t i = 0; i < inputs.columns; ++i) {
      observation_sums_[env * inputs.columns + i].add(buffers_.observations[env][i] - normalizer_.moments()[i].mean);
    }
  }
}

bool Lane::record_outcome(std::size_t step) {
  for (std::size_t env = 0; env < indices_.count; ++env) {
    rewards_[step][env] = buffers_.rewards[env];
    continues_[step][env] = buffers_.ended(env) ? 0 : 1;
    final_values_[step][env] = 0;
  }
  for (std::size_t env = 0; env < return_sums_.size(); ++env) {
    const double discounted = carried_.discounted_returns[env] * options_.gamma + buffers_.rewards[env];
    return_sums_[env].add(discounted);
    carried_.discounted_returns[env] = buffers_.ended(env) ? 0 : discounted;
  }
  bool cut = false;
  carried_.tally.add(buffers_, [&](std::size_t env, const Episode& episode) {
    if (finished_.size() < RecentEpisodes::capacity) finished_.emplace_back();
    finished_[finished_count_++ % RecentEpisodes::capacity] = {step, indices_.first + env, episode};
    cut = cut || buffers_.terminated[env] == 0;
  });
  return cut;
}

// A time limit is not part of the task, so the return goes on from the final observation's value.
void Lane::bootstrap(std::size_t step) {
  for (std::size_t env = 0; env < indices_.count; ++env) {
    if (buffers_.truncated[env] == 0 || buffers_.terminated[env] != 0) continue;
    critic_->run(normalizer_.apply(buffers_.final_observations.view().row_range({env, 1}), normalized_),
                 {&final_values_[step][env], 1, 1, 1});
  }
}

void Lane::value_observations() {
  const std::size_t horizon = options_.horizon;
  critic_->run(normalizer_.apply(buffers_.observations, normalized_), values_.view().row_range({horizon, 1}));
  if (options_.network.shared) return;
  critic_->run(rollout_.column_range(columns_.observation), values_by_row_);
  kernels::transpose({values_by_row_[0], indices_.count, horizon, horizon}, values_.view().top(horizon));
}

void Lane::estimate_advantages(float reward_scale) {
  const kernels::FlushDenormals flush;
  for (std::size_t step = 0; options_.normalize_rewards && step < options_.horizon; ++step) {
    for (float& reward : rewards_.view().row(step)) {
      reward = std::clamp(reward * reward_scale, -max_normalized_reward, max_normalized_reward);
    }
  }
  kernels::estimate_advantages({rewards_, values_, continues_, final_values_}, static_cast<float>(options_.gamma),
                               static_cast<float>(options_.lambda), advantages_);
  for (std::size_t env = 0; env < indices_.count; ++env) {
    const double origin = values_[0][env];
    Sums targets;
    for (std::size_t step = 0; step < options_.horizon; ++step) {
      float* row = rollout_[env * options_.horizon + step];
      row[columns_.value] = values_[step][env];
      row[columns_.advantage] = advantages_[step][env];
      row[columns_.value_target] = values_[step][env] + advantages_[step][env];
      targets.add(row[columns_.value_target] - origin);
    }
    target_moments_[env] =
        Moments::from_sums(static_cast<double>(options_.horizon), origin, targets.sum, targets.squares);
  }
}

Moments Lane::observation_moments(std::size_t row, std::size_t element) const {
  const Sums& sums = observation_sums_[row * normalized_.columns() + element];
  return Moments::from_sums(static_cast<double>(options_.horizon), normalizer_.moments()[element].mean, sums.sum,
                            sums.squares);
}

Moments Lane::return_moments(std::size_t row) const {
  return Moments::from_sums(static_cast<double>(options_.horizon), 0, return_sums_[row].sum, return_sums_[row].squares);
}

}  // namespace rollick
