#include "learn/ppo/worker.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/zones.h"
#include "kernels/advantages.h"
#include "kernels/elementwise.h"
#include "kernels/targets.h"

namespace rollick {
namespace {

std::vector<std::string> outputs_of(const ActionSpace& actions, const NetworkSpec& network, bool with_value) {
  std::vector<std::string> outputs = Actor::outputs_for(actions, network);
  if (with_value) outputs.emplace_back("value");
  return outputs;
}

}  // namespace

bool shares_batches(const EnvInfo& env, const Device& acting) {
  return acting.is_asynchronous() && env.item_tokens == 0 && env.role.empty();
}

std::vector<BatchPart> batch_parts(const PpoOptions& options, const EnvInfo& env, const NetworkSpec& network,
                                   std::span<const float> parameters) {
  const ActionSpace& actions = env.spec.actions;
  std::vector<BatchPart> parts{{outputs_of(actions, network, !options.teacher)}};
  if (const Policy* teacher = options.teacher.get())
    parts.push_back({outputs_of(actions, teacher->network, true), 0, &teacher->network, teacher->parameters});
  if (options.pool.share > 0) parts.push_back({outputs_of(actions, network, false), 0, &network, parameters});
  return parts;
}

PpoWorker::PpoWorker(const PpoOptions& options, const LearnerContext& context, const Backend& backend,
                     const Normalizer& normalizer, const EnvBatch& batch, MatrixView rollout,
                     std::span<ItemLists> items)
    : TrainingWorker(context.env.make(batch), batch.seed),
      options_(options),
      normalizer_(normalizer),
      devices_(context.devices),
      slots_(rows().count),
      rollout_(rollout),
      items_(items),
      columns_(options.columns_for(envs().info())),
      shares_batches_(shares_batches(envs().info(), *devices_.acting)),
      // On the CPU, a critic with layers of its own waits until it can take whole tiles.
      values_as_it_acts_(!options.teacher && (shares_batches_ || options.network.shared || options.state_size > 0)),
      actor_(envs().info().spec, normalizer,
             shares_batches_ ? shared_rows_[0].inference()
                             : backend.inference(outputs_of(envs().info().spec.actions,
                                                            options.network_for(envs().info()), values_as_it_acts_)),
             slots_, values_as_it_acts_ ? 1 : 0, options.state_size, options.action_map),
      critic_(shares_batches_ ? shared_rows_[0].inference() : backend.inference({"value"})),
      pending_values_(columns_.input.count, slots_),
      discounted_returns_(slots_),
      opponents_(options, envs().info(), batch.indices, *devices_.acting, shares_batches_ ? &shared_rows_[1] : nullptr),
      lengths_(slots_),
      episode_open_(slots_),
      truncated_(slots_),
      rewards_(options.horizon, slots_),
      continues_(rewards_),
      terminal_(rewards_),
      final_values_(rewards_),
      advantages_(rewards_),
      values_(options.horizon + 1, slots_),
      values_by_row_(values_as_it_acts_ ? 0 : 1, rollout.rows),
      observation_sums_(slots_ * normalizer.moments().size()),
      return_sums_(options.normalize_rewards ? slots_ : 0),
      target_moments_(slots_),
      reward_statistics_(slots_) {
  shared_rows_[0].rows.count = slots_;
  shared_rows_[1].rows.count = options.teacher ? slots_ : opponents_.count();
  if (const Policy* teacher = options.teacher.get()) {
    const NetworkSpec& network = teacher->network;
    teacher_.emplace(teacher->spaces, teacher->normalizer,
                     shares_batches_
                         ? shared_rows_[1].inference()
                         : devices_.acting->make_inference(network, teacher->parameters,
                                                           outputs_of(teacher->spaces.actions, network, true)),
                     slots_, network.layers[network.output("value")].width, network.state_size(), teacher->action_map);
  }
}

void PpoWorker::forget_episodes() {
  opponents_.forget_games();
  std::ranges::fill(discounted_returns_, 0.0);
  std::ranges::fill(actor_.states(), 0.0F);
  std::ranges::fill(teacher_states(), 0.0F);
}

void PpoWorker::begin(Zone& zone) {
  zone.next(Activity::learning, "record");
  std::fill(observation_sums_.begin(), observation_sums_.end(), Sums{});
  std::fill(return_sums_.begin(), return_sums_.end(), Sums{});
  std::fill(reward_statistics_.begin(), reward_statistics_.end(), RewardStatistics{});
  std::fill(lengths_.begin(), lengths_.end(), 0);
  for (std::size_t step = 0; step < options_.horizon; ++step) std::ranges::fill(terminal_.view().row(step), 0.0F);
  std::fill(episode_open_.begin(), episode_open_.end(), 0);
  for (ItemLists& lists : items_) lists.clear();
}

void PpoWorker::start_acting(Zone& zone) {
  zone.next(Activity::inference, "start");
  actor_.start(buffers().observations);
  opponents_.start(buffers(), actor_);
  if (teacher_) teacher_->start(buffers().observations);
}

ConstMatrixView PpoWorker::act(Zone& zone) {
  zone.next(Activity::inference, "act");
  actor_.act(buffers().observations, buffers().masks, randoms(), buffers().items.view());
  zone.next(Activity::learning, "record");
  record_action();
  const ConstMatrixView actions = opponents_.act(buffers(), actor_, randoms());
  if (teacher_) {
    zone.next(Activity::inference, "teacher");
    record_teacher(*teacher_);
  }
  return actions;
}

void PpoWorker::record(Zone& zone) {
  zone.next(Activity::learning, "record");
  opponents_.record_step(buffers());
  if (record_outcome() && !teacher_) {
    zone.next(Activity::inference, "bootstrap");
    bootstrap();
  }
  for (std::size_t slot = 0; (options_.state_size > 0 || teacher_) && slot < slots_; ++slot) {
    if (!buffers().ended(slot)) continue;
    actor_.reset_state(slot);
    if (teacher_) teacher_->reset_state(slot);
  }
}

void PpoWorker::end_episode(std::size_t slot, const Episode& episode) {
  if (opponents_.has(slot)) return;
  TrainingWorker::end_episode(slot, episode);
  RewardStatistics& seen = reward_statistics_[slot];
  (buffers().terminated[slot] != 0 ? seen.terminated_lengths : seen.truncated_lengths)
      .add(static_cast<double>(episode.length));
}

bool PpoWorker::exchange_values(Zone& zone) {
  if (teacher_) return false;
  zone.next(Activity::inference, "value");
  if (!awaits_values_) {
    const ConstMatrixView last = actor_.prepare(buffers().observations);
    for (std::size_t slot = 0; slot < slots_; ++slot) pending_values_.add(last[slot], values_[options_.horizon][slot]);
  } else if (!pending_values_.empty()) {
    pending_values_.run_batch(*critic_);
  }
  awaits_values_ = true;
  critic_->start(pending_values_.next_batch());
  return !pending_values_.empty();
}

void PpoWorker::end(Zone& zone) {
  awaits_values_ = false;
  if (!teacher_) summarize_rewards();
  zone.next(Activity::inference, "value");
  if (!teacher_ && !shares_batches_) value_observations();
  actions_taken_ = std::accumulate(lengths_.begin(), lengths_.end(), std::size_t{0});
  if (shared_rows_[0].rows.first == 0)
    add_to_counter(counters::inference_batches, static_cast<double>(options_.horizon));
  add_to_counter(counters::inference_rows, static_cast<double>(rollout_.rows));
}

void PpoWorker::record_action() {
  const ConstMatrixView inputs = actor_.inputs();
  const ConstMatrixView samples = actor_.samples();
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    if (buffers().acting[slot] == 0 || opponents_.has(slot)) continue;
    const std::size_t index = lengths_[slot]++;
    float* row = rollout_[slot * options_.horizon + index];
    std::copy_n(inputs[slot], inputs.columns, row);
    if (options_.state_size > 0)
      row[inputs.columns - 1] = episode_open_[slot] != 0 && index % options_.sequence > 0 ? 1 : 0;
    if (!items_.empty()) items_[slot].add_row(buffers().items.view(), slot);
    for (std::size_t i = 0; i < samples.rows; ++i) row[columns_.action.first + i] = samples[i][slot];
    if (columns_.mask.count > 0) std::copy_n(buffers().masks[slot], columns_.mask.count, row + columns_.mask.first);
    row[columns_.log_probability] = actor_.log_probabilities()[slot];
    if (values_as_it_acts_) values_[index][slot] = actor_.last_output()[slot];
    rewards_[index][slot] = final_values_[index][slot] = 0;
    continues_[index][slot] = 1;
    episode_open_[slot] = 1;
    for (std::size_t i = 0, count = normalizer_.moments().size(); i < count; ++i) {
      observation_sums_[slot * count + i].add(buffers().observations[slot][i] - normalizer_.moments()[i].mean);
    }
  }
}

void PpoWorker::record_teacher(Actor& teacher) {
  teacher.predict(buffers().observations, buffers().masks);
  teacher.commit_states(buffers().acting);
  const ConstMatrixView outputs = teacher.outputs();
  const ActionSpace& actions = envs().info().spec.actions;
  const std::size_t logits = choice_count(actions);
  const std::size_t of_policy = Actor::output_width(actions);
  const std::size_t states = outputs.rows - columns_.teacher_outputs.count;
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    if (buffers().acting[slot] == 0) continue;
    float* teacher_outputs = rollout_[slot * options_.horizon + lengths_[slot] - 1] + columns_.teacher_outputs.first;
    for (std::size_t i = 0; i < of_policy; ++i)
      teacher_outputs[i] = i < logits ? std::exp(outputs[i][slot]) : outputs[i][slot];
    for (std::size_t i = of_policy; i < columns_.teacher_outputs.count; ++i)
      teacher_outputs[i] = outputs[states + i][slot];
  }
}

bool PpoWorker::record_outcome() {
  for (std::size_t slot = 0; slot < return_sums_.size(); ++slot) {
    const double discount = buffers().acted[slot] != 0 ? options_.gamma : 1;
    const double discounted = discounted_returns_[slot] * discount + buffers().rewards[slot];
    if (episode_open_[slot] != 0 && (buffers().acting[slot] != 0 || buffers().ended(slot)))
      return_sums_[slot].add(discounted);
    discounted_returns_[slot] = buffers().ended(slot) ? 0 : discounted;
  }
  bool truncated = false;
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    if (episode_open_[slot] == 0) continue;
    rewards_[lengths_[slot] - 1][slot] += buffers().rewards[slot];
    if (!buffers().ended(slot)) continue;
    continues_[lengths_[slot] - 1][slot] = 0;
    terminal_[lengths_[slot] - 1][slot] = buffers().terminated[slot];
    episode_open_[slot] = 0;
    truncated_[slot] = buffers().terminated[slot] == 0 ? 1 : 0;
    truncated = truncated || truncated_[slot] != 0;
  }
  return truncated;
}

void PpoWorker::summarize_rewards() {
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    RewardStatistics& seen = reward_statistics_[slot];
    const double origin = rewards_[0][slot];
    Sums ongoing;
    for (std::size_t index = 0; index < lengths_[slot]; ++index) {
      const float reward = rewards_[index][slot];
      terminal_[index][slot] != 0 ? seen.terminal.add(reward) : ongoing.add(reward - origin);
    }
    seen.ongoing = Moments::from_sums(ongoing.count, origin, ongoing.sum, ongoing.squares);
  }
}

void PpoWorker::center_rewards(RewardBaseline baseline) {
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    return_sums_[slot] = {};
    double discounted = 0;
    for (std::size_t index = lengths_[slot]; index-- > 0;) {
      float& reward = rewards_[index][slot];
      reward = static_cast<float>(reward - (terminal_[index][slot] != 0 ? baseline.terminal : baseline.ongoing));
      discounted = reward + options_.gamma * continues_[index][slot] * discounted;
      return_sums_[slot].add(discounted);
    }
  }
}

// A time limit is not part of the task, so the return goes on from the final observation's value.
void PpoWorker::bootstrap() {
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    if (std::exchange(truncated_[slot], 0) == 0) continue;
    pending_values_.add(actor_.prepare(buffers().final_observations.view().row_range({slot, 1}), slot)[0],
                        final_values_[lengths_[slot] - 1][slot]);
  }
  if (!shares_batches_) pending_values_.run_batch(*critic_);
}

void PpoWorker::value_observations() {
  const std::size_t horizon = options_.horizon;
  const ConstMatrixView inputs = actor_.prepare(buffers().observations);
  const MatrixView last = values_.view().row_range({horizon, 1});
  items_.empty() ? critic_->run(inputs, last) : critic_->run_items(inputs, buffers().items.view(), last, {});
  if (values_as_it_acts_) return;
  critic_->run(rollout_.column_range(columns_.observation), values_by_row_);
  kernels::transpose({values_by_row_[0], slots_, horizon, horizon}, values_.view().top(horizon));
}

// The row after a slot's last holds the value to go on from, and has no advantage to pass back. If the slot is waiting
// for its turn, what its last action led to is not known yet, so its last row serves only as the value for the row
// before.
void PpoWorker::end_trace(std::size_t slot) {
  const bool waiting = episode_open_[slot] != 0 && buffers().acting[slot] == 0;
  const std::size_t end = waiting ? --lengths_[slot] : lengths_[slot];
  if (end == options_.horizon) return;
  if (!waiting) values_[end][slot] = values_[options_.horizon][slot];
  rewards_[end][slot] = values_[end][slot];
  continues_[end][slot] = final_values_[end][slot] = 0;
}

void PpoWorker::estimate_advantages(float reward_scale) {
  const kernels::FlushDenormals flush;
  const float limit = options_.reward_limit();
  for (std::size_t step = 0; options_.normalize_rewards && step < options_.horizon; ++step) {
    for (float& reward : rewards_.view().row(step)) reward = std::clamp(reward * reward_scale, -limit, limit);
  }
  for (std::size_t slot = 0; slot < slots_; ++slot) end_trace(slot);
  devices_.advantages->estimate_advantages({rewards_, values_, continues_, final_values_},
                                           static_cast<float>(options_.gamma), static_cast<float>(options_.lambda),
                                           advantages_);
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const double origin = values_[0][slot];
    Sums targets;
    for (std::size_t index = 0; index < lengths_[slot]; ++index) {
      float* row = rollout_[slot * options_.horizon + index];
      row[columns_.value] = values_[index][slot];
      row[columns_.advantage] = advantages_[index][slot];
      row[columns_.value_target] = values_[index][slot] + advantages_[index][slot];
      targets.add(row[columns_.value_target] - origin);
    }
    target_moments_[slot] = Moments::from_sums(targets.count, origin, targets.sum, targets.squares);
  }
}

Moments PpoWorker::observation_moments(std::size_t row, std::size_t element) const {
  const Sums& sums = observation_sums_[row * normalizer_.moments().size() + element];
  return Moments::from_sums(sums.count, normalizer_.moments()[element].mean, sums.sum, sums.squares);
}

Moments PpoWorker::return_moments(std::size_t row) const {
  const Sums& sums = return_sums_[row];
  return Moments::from_sums(sums.count, 0, sums.sum, sums.squares);
}

}  // namespace rollick
