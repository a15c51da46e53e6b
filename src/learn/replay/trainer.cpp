#include "learn/replay/trainer.h"

#include <fmt/format.h>

#include <numeric>

#include "core/work_limit.h"
#include "nn/split_backend.h"

namespace rollick {

namespace {

Range rows_of_rank(const ReplayOptions& options, const NetworkSpec& network, const Ranks& ranks) {
  const std::size_t unit = network.has_batch_norm() ? batch_norm_rows : 1;
  if (options.minibatch / unit < ranks.count())
    throw InputError(fmt::format("a minibatch of {} rows is too small for {} ranks, which need {} each",
                                 options.minibatch, ranks.count(), unit));
  const Range units = ranks.share_of(options.minibatch / unit);
  return {units.first * unit, units.count * unit};
}

}  // namespace

void ReplayOptions::declare(Options& options, const std::string& table) {
  options.add(table + ".replay", replay, {1, 2e9}, "The newest positions that are kept to learn from.");
  options.add(table + ".passes", passes, {0, 1e4}, "How often a position is drawn to learn from, on average.");
  options.add(table + ".minibatch", minibatch, {1, 1e7}, "Positions that are drawn at a time.");
  options.add(table + ".accumulate", accumulate, {1, 1e6}, "Minibatches whose gradients make one step of Adam.");
  options.add(table + ".learning_rate", learning_rate, {0, 10}, "Adam's step size.");
  options.add(table + ".value_weight", value_weight, {0, 1e6}, "The weight of the values' error in the loss.");
  options.add(table + ".max_gradient_norm", max_gradient_norm, {0, 1e9},
              "A longer gradient is scaled down to this; 0 for no limit.");
}

ReplayTrainer::ReplayTrainer(const ReplayOptions& options, const NetworkSpec& network,
                             std::span<const float> parameters, std::size_t columns, const LearnerContext& context,
                             const Device& acting)
    : options_(options),
      network_(network),
      threads_(context.threads),
      seed_(context.seed),
      collective_(threads_, context.ranks),
      backend_(make_split_backend(*context.devices.learning, acting, {network, parameters, threads_, collective_})),
      own_rows_(rows_of_rank(options, network, context.ranks)),
      minibatch_(own_rows_.count, columns),
      rows_(own_rows_.count) {
  std::iota(rows_.begin(), rows_.end(), 0);
  const std::size_t unit = rows_.size() % batch_norm_rows == 0 ? batch_norm_rows : 1;  // No shard splits a group.
  const std::size_t shards = std::max<std::size_t>(options.shards() / context.ranks.count(), 1);
  for (std::size_t shard = 0; shard < shards; ++shard) {
    const Range units = Range{0, rows_.size() / unit}.part(shard, shards);
    shards_.emplace_back(rows_.data() + units.first * unit, units.count * unit);
  }
}

// Each row has a generator of its own, so accumulating draws the rows that one larger minibatch would.
void ReplayTrainer::draw_minibatch(std::size_t number, const WriteRow& write_row) {
  stop_if_asked();
  const Zone zone(Activity::learning, "sample");
  constexpr std::size_t floats_worth_sharing = 16'384;
  threads_.for_each(
      shards_.size(), rows_.size() * minibatch_.columns() >= floats_worth_sharing, [&](std::size_t shard, std::size_t) {
        for (const std::uint32_t row : shards_[shard]) {
          Random random = generator(seed_, number * options_.minibatch + own_rows_.first + row, Purpose::shuffling);
          write_row(shard, random, minibatch_[row]);
        }
      });
  backend_->set_dataset(minibatch_);
}

std::vector<LossSums> ReplayTrainer::train(std::int64_t added, double progress, std::span<const Loss> losses,
                                           const WriteRow& write_row, Metrics& metrics) {
  const AdamSettings adam{.learning_rate = options_.learning_rate.at(progress),
                          .epsilon = 1e-6,
                          .max_gradient_norm = options_.max_gradient_norm};
  const auto rows_each = static_cast<double>(options_.minibatch * options_.accumulate);
  const auto due = static_cast<std::int64_t>(static_cast<double>(added) * options_.passes / rows_each);
  const double flop = static_cast<double>(std::max<std::int64_t>(due - updates_, 0)) *
                      static_cast<double>(rows_.size() * options_.accumulate) * network_.training_flop();

  for (; updates_ < due; ++updates_) {
    for (std::size_t part = 0; part < options_.accumulate; ++part) {
      draw_minibatch(static_cast<std::size_t>(updates_) * options_.accumulate + part, write_row);
      backend_->add_gradient(shards_, losses);
    }
    backend_->step(adam, 0);
  }
  std::vector<LossSums> totals = finish();
  arithmetic_ += flop;
  add_to_counter(counters::learning_flop, flop);
  metrics.insert(metrics.end(),
                 {{"train/learning_rate", adam.learning_rate}, {"train/n_updates", static_cast<double>(updates_)}});
  return totals;
}

void ReplayTrainer::update(std::span<const Loss> losses, std::span<const GroupStep> groups, const WriteRow& write_row,
                           double row_flop) {
  draw_minibatch(static_cast<std::size_t>(updates_++), write_row);
  backend_->add_gradient(shards_, losses);
  backend_->step_groups(groups);
  const double flop = row_flop * static_cast<double>(rows_.size());
  arithmetic_ += flop;
  add_to_counter(counters::learning_flop, flop);
}

std::vector<LossSums> ReplayTrainer::finish() {
  UpdateStats stats = backend_->finish();
  backend_->publish();
  return std::move(stats.sums);
}

void ReplayTrainer::count_acting(const SearchCounts& before, const SearchCounts& now, double flop) {
  arithmetic_ += flop;
  add_to_counter(counters::inference_batches, now.batches - before.batches);
  add_to_counter(counters::inference_rows, now.evaluations - before.evaluations);
  add_to_counter(counters::inference_flop, flop);
}

void ReplayTrainer::save(Archive& archive) const {
  const OptimizerState state = backend_->state();
  put_optimizer(archive, state);
  if (updates_ != state.steps) archive.put_value("replay.updates", updates_);  // Loss scaling has skipped some.
}

void ReplayTrainer::load(const Archive& archive) {
  const OptimizerState state = get_optimizer(archive, network_.parameter_count());
  backend_->restore(state);
  updates_ = archive.has("replay.updates") ? archive.value<std::int64_t>("replay.updates") : state.steps;
}

}  // namespace rollick
