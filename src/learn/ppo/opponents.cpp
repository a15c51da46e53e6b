#include "learn/ppo/opponents.h"

#include <algorithm>
#include <cmath>
#include "core/zones.h"
#include "evaluate/rating.h"

namespace rollick {

Opponents::Opponents(const PpoOptions& options, const EnvInfo& env, Range envs, const Device& device,
                     const SharedRows* shared)
    : options_(options), spec_(env.spec), envs_(envs), device_(device), shared_(shared) {
  if (options.pool.share == 0) return;
  network_ = options.network_for(env);
  is_opponent_.resize(envs.count * env.agents);
  for (std::size_t slot = 0; slot < is_opponent_.size(); ++slot) {
    const std::optional<std::size_t> own = options.pool.own_team(envs.first + slot / env.agents);
    if (!own || slot % env.agents / (env.agents / options.pool.teams) == *own) continue;
    is_opponent_[slot] = 1;
    slots_.push_back(slot);
  }
  observations_ = Matrix(slots_.size(), observation_size(spec_.observation));
  masks_ = Matrix(env.has_masks ? slots_.size() : 0, choice_count(spec_.actions));
  actions_ = Matrix(is_opponent_.size(), action_size(spec_.actions), Matrix::Rows::tight);
  randoms_.resize(slots_.size());
  acting_.resize(slots_.size());
  parts_.resize(is_opponent_.size());
  opponent_ratings_.resize(is_opponent_.size());
}

void Opponents::set_opponent(const Pool::Member& member, double own_rating) {
  rating_ = member.rating;
  own_rating_ = own_rating;
  games_.assign(envs_.count, {});
  if (slots_.empty()) return;
  actor_ = std::make_unique<Actor>(
      spec_, member.normalizer,
      shared_ != nullptr
          ? shared_->inference()
          : device_.make_inference(network_, member.parameters, Actor::outputs_for(spec_.actions, network_)),
      slots_.size(), 0, options_.state_size, options_.action_map);
}

void Opponents::gather_inputs(const EnvBuffers& buffers, Actor& learner) {
  const std::size_t state = options_.state_size;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    std::copy_n(buffers.observations[slots_[i]], observations_.columns(), observations_[i]);
    std::copy_n(learner.states().data() + slots_[i] * state, state, actor_->states().data() + i * state);
  }
}

void Opponents::start(const EnvBuffers& buffers, Actor& learner) {
  if (slots_.empty()) return;
  gather_inputs(buffers, learner);
  actor_->start(observations_);
}

ConstMatrixView Opponents::act(const EnvBuffers& buffers, Actor& learner, std::span<Random> randoms) {
  const std::size_t state = options_.state_size;
  if (shared_ == nullptr) gather_inputs(buffers, learner);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (masks_.rows() > 0) std::copy_n(buffers.masks[slots_[i]], masks_.columns(), masks_[i]);
    randoms_[i] = randoms[slots_[i]];
    acting_[i] = buffers.acting[slots_[i]];
  }
  learner.commit_states(buffers.acting);
  if (slots_.empty()) return learner.actions();
  const Zone zone(Activity::inference, "opponents");
  actor_->act(observations_, masks_, randoms_);
  actor_->commit_states(acting_);
  std::copy_n(learner.actions().data, actions_.rows() * actions_.columns(), actions_[0]);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    std::copy_n(actor_->actions()[i], actions_.columns(), actions_[slots_[i]]);
    std::copy_n(actor_->states().data() + i * state, state, learner.states().data() + slots_[i] * state);
    randoms[slots_[i]] = randoms_[i];
  }
  return actions_;
}

void Opponents::record_step(const EnvBuffers& step) {
  for (std::size_t env = 0; !slots_.empty() && env < envs_.count; ++env) {
    const std::optional<std::size_t> own = options_.pool.own_team(envs_.first + env);
    if (!own) continue;
    const Range rows{env * options_.agents, options_.agents};
    const std::span parts = std::span(parts_).subspan(rows.first, rows.count);
    OpponentRatings& sums = opponent_ratings_[rows.first];
    sums = {sums.ratings + rating_, sums.steps + 1};
    if (!track_game(step, rows, parts)) continue;
    ++games_[env].count;
    games_[env].score += score_of(parts, options_.pool.teams, *own);
    games_[env].expected += rating::expected_score(own_rating_ - sums.ratings / sums.steps, options_.pool.teams);
    std::ranges::fill(parts, PlayerResult());
    sums = {};
  }
}

void Opponents::forget_games() {
  std::ranges::fill(parts_, PlayerResult());
  std::ranges::fill(opponent_ratings_, OpponentRatings());
}

}  // namespace rollick
