#include "learn/off_policy/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/os/system.h"
#include "core/text.h"
#include "policy/warm_start.h"

namespace rollick {
namespace {

std::vector<float> first_parameters(const OffPolicyOptions& options, const Objective& objective,
                                    const LearnerContext& context) {
  Network network{objective.network, context.fresh_parameters(objective.network)};
  if (context.initial != nullptr) take_actor(*context.initial, network);
  if (context.initial != nullptr && context.initial->algorithm == options.table)  // Its critics carry over too.
    network.share_from(context.initial->network, context.initial->parameters);
  for (const Objective::Group& group : objective.groups) {
    if (group.target > 0)
      std::copy_n(&network.parameters[group.parameters.first], group.parameters.count,
                  &network.parameters[group.target]);
  }
  return std::move(network.parameters);
}

double flop_behind(const Objective& objective, std::size_t terms) {
  std::vector<std::string> names;
  for (const Objective::Term& term : std::span(objective.terms).first(terms)) names.emplace_back(term.metric);
  return objective.network.part_behind(names, objective.network.layers[0].width).training_flop();
}

}  // namespace

TransitionTrainer::TransitionTrainer(const OffPolicyOptions& options, const Objective& objective,
                                     const LearnerContext& context, const TransitionReplay::Sizes& sizes)
    : options_(options),
      objective_(objective),
      spaces_(context.env.info().spec),
      columns_(context.env.info()),
      replay_(context.env.info(), sizes),
      normalizer_(context.initial != nullptr ? context.initial->normalizer
                                             : Normalizer::fresh(spaces_, options.network.normalize_observations)),
      trainer_(options, objective.network, first_parameters(options, objective, context),
               objective.network.layers[0].width, context, *context.devices.acting),
      drawn_(options.minibatch),
      sums_(objective.terms.size()) {
  for (const Objective::Term& term : objective.terms) {
    losses_.push_back({.kind = Loss::Kind::node,
                       .outputs = {term.layer},
                       .settings = {.weight = term.is_loss ? options.row_weight() : 0}});
    critic_terms_ += term.with_actor ? 0 : 1;
  }
  row_flop_ = {flop_behind(objective, critic_terms_), flop_behind(objective, losses_.size())};
  if (options.priority_exponent == 0) return;
  priorities_.emplace(sizes.capacity);
  errors_ = backend().inference({priority_output});
  drawn_errors_ = Matrix(1, options.minibatch);
}

void TransitionTrainer::add(std::span<const float> transitions) {
  for (; !transitions.empty(); transitions = transitions.subspan(columns_.count)) {
    if (priorities_) priorities_->set(replay_.slot_of(replay_.added()), priorities_->largest());
    drop(replay_.add(transitions.data()));
    for (std::size_t i = 0; i < normalizer_.moments().size(); ++i) normalizer_.merge(i, {1, transitions[i], 0});
    rewards_.add(transitions[columns_.reward]);
  }
  refresh_reward_scale();
}

void TransitionTrainer::drop(Range numbers) {
  for (std::size_t number = numbers.first; priorities_ && number < numbers.end(); ++number)
    priorities_->set(replay_.slot_of(number), 0);
  if (numbers.count == 0 || 4 * count() > 3 * options_.replay || std::exchange(has_told_of_frames_, true)) return;
  notice(
      fmt::format("the replay holds only about {} of the {} transitions of {}.replay, since steps share fewer frames "
                  "than those of a stack do",
                  with_commas(static_cast<std::int64_t>(count())),
                  with_commas(static_cast<std::int64_t>(options_.replay)), options_.table));
}

void TransitionTrainer::refresh_reward_scale() {
  const double size = std::sqrt(rewards_.variance() + rewards_.mean * rewards_.mean);
  reward_scale_ = options_.normalize_rewards && size > 1e-30 ? static_cast<float>(1 / size) : 1;
}

std::vector<float> TransitionTrainer::transitions_of(const LoggedSteps& data, Range steps) const {
  const std::size_t parts = spaces_.actions.choices.size();
  TransitionWriter writer(columns_, 1, options_.n_step, options_.gamma);
  std::vector<float> action(columns_.action.count);
  for (std::size_t index = steps.first; index < steps.end(); ++index) {
    const float* step = data.row(index);
    std::copy_n(step + columns_.action.first, action.size(), action.begin());
    for (std::size_t i = parts; i < action.size(); ++i) action[i] = objective_.action_map.to_unit(i - parts, action[i]);
    writer.begin(0, step, action.data(), step + columns_.mask.first);
    writer.add_reward(0, step[columns_.reward]);
    writer.end(0, {step + columns_.next_observation.first, step + columns_.next_mask.first,
                   step[columns_.discount] == 0, data.ended[index] != 0 || index + 1 == steps.end()});
  }
  return std::move(writer.finished);
}

void TransitionTrainer::prepare_input(float* transition) const {
  for (const Range observed : {columns_.observation, columns_.next_observation})
    normalizer_.apply_to_row(transition + observed.first);
  transition[columns_.reward] *= reward_scale_;
}

void TransitionTrainer::write_row(std::size_t row, Random& random, float* input, double importance_exponent) {
  const std::size_t slot = drawn_[row] = priorities_ ? priorities_->draw(random) : replay_.draw(random);
  replay_.read(slot, input);
  prepare_input(input);
  if (priorities_) {
    const double odds = priorities_->of(slot) / priorities_->total() * static_cast<double>(count());
    input[columns_.count] = static_cast<float>(std::pow(odds, -importance_exponent));
  }
  for (std::size_t i = columns_.count + 1; i < objective_.network.layers[0].width; ++i)
    input[i] = static_cast<float>(random.normal());
}

void TransitionTrainer::update(double progress) {
  const std::int64_t number = updates() + 1;
  const auto is_due = [number](std::size_t every) { return number % static_cast<std::int64_t>(every) == 0; };
  const bool with_actor = is_due(options_.policy_delay) && number > options_.critic_warmup;
  const bool moves_targets = is_due(options_.target_every > 0 ? options_.target_every : options_.policy_delay);
  actor_updates_ += with_actor ? 1 : 0;
  const AdamSettings adam{.learning_rate = options_.learning_rate.at(progress),
                          .max_gradient_norm = options_.max_gradient_norm};
  steps_.clear();
  for (const Objective::Group& group : objective_.groups) {
    if (group.with_actor && !with_actor) continue;
    steps_.push_back({group.parameters, adam, group.with_actor ? actor_updates_ : number, group.target,
                      group.target > 0 && moves_targets ? static_cast<float>(options_.tau) : 0});
  }
  const ConstMatrixView minibatch = trainer_.minibatch();
  const double importance_exponent = options_.importance_exponent.at(progress);
  const auto write = [&](std::size_t, Random& random, float* input) {
    write_row(static_cast<std::size_t>(input - minibatch.data) / minibatch.stride, random, input, importance_exponent);
  };
  trainer_.update(std::span(losses_).first(with_actor ? losses_.size() : critic_terms_), steps_, std::cref(write),
                  row_flop_[with_actor ? 1 : 0]);
  summed_rows_[0] += static_cast<double>(options_.minibatch);
  summed_rows_[1] += with_actor ? static_cast<double>(options_.minibatch) : 0;
}

void TransitionTrainer::collect_sums() {
  const std::vector<LossSums> sums = trainer_.finish();
  for (std::size_t i = 0; i < sums.size(); ++i) sums_[i] += sums[i].loss;
}

void TransitionTrainer::reprioritize() {
  constexpr double least_error = 1e-3;  // So that every transition is still drawn.
  const Zone zone(Activity::learning, "priorities");
  errors_->run(trainer_.minibatch(), drawn_errors_);
  for (std::size_t row = 0; priorities_ && row < drawn_.size(); ++row)
    priorities_->set(drawn_[row], std::pow(std::abs(drawn_errors_[0][row]) + least_error, options_.priority_exponent));
}

void TransitionTrainer::train_until(std::int64_t total, double progress) {
  while (updates() < total) {
    update(progress);
    if (priorities_ || updates() == total) collect_sums();
    if (priorities_) reprioritize();
  }
}

void TransitionTrainer::report(double progress, Metrics& metrics) {
  metrics.insert(metrics.end(), {{"train/learning_rate", options_.learning_rate.at(progress)},
                                 {"train/n_updates", static_cast<double>(updates())}});
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const double rows = summed_rows_[i < critic_terms_ ? 0 : 1];
    if (rows > 0) metrics.push_back({objective_.terms[i].metric, sums_[i] / rows});
    sums_[i] = 0;
  }
  summed_rows_ = {};
}

Policy TransitionTrainer::policy() const {
  Network stored{objective_.stored};
  stored.share_from(objective_.network, backend().parameters());
  Policy policy{std::move(stored.spec), std::move(stored.parameters), normalizer_, spaces_, objective_.action_map};
  if (policy.network.outputs.back().name == "value" && updates() > 0) policy.value_units = {1.0 / reward_scale_};
  return policy;
}

void TransitionTrainer::save(Archive& archive) const {
  trainer_.save(archive);
  replay_.save(archive);
  if (priorities_) priorities_->save(archive, replay_.used_slots());
  put_normalizer(archive, normalizer_);
  archive.put_value("replay.rewards", rewards_);
  archive.put_value("replay.actor_updates", actor_updates_);
}

void TransitionTrainer::load(const Archive& archive) {
  trainer_.load(archive);
  replay_.load(archive);
  if (priorities_) priorities_->load(archive, replay_.used_slots());
  normalizer_ = get_normalizer(archive, spaces_.observation);
  rewards_ = archive.value<Moments>("replay.rewards");
  actor_updates_ = archive.value<std::int64_t>("replay.actor_updates");
  refresh_reward_scale();
}

}  // namespace rollick
