#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "core/os/system.h"
#include "learn/off_policy/learners.h"
#include "learn/off_policy/worker.h"

namespace rollick {
namespace {

/// Decides whether the threads learn together, or one learns while another steps the envs. Both give the same result.
class OverlapTrial {
 public:
  /// `learners` is how many threads can share an update.
  OverlapTrial(bool is_possible, std::size_t learners)
      : left_(is_possible ? 50 : 0), learners_(static_cast<double>(learners)) {}

  bool overlaps() const { return overlaps_; }

  /// The times of a step that did not overlap.
  void add(double env_seconds, double learning_seconds) {
    if (left_ == 0) return;
    env_ += env_seconds;
    learning_ += learning_seconds;
    if (--left_ == 0) overlaps_ = std::max(env_, learning_ * learners_) < env_ + learning_;
  }

 private:
  int left_;
  double learners_;
  double env_ = 0;
  double learning_ = 0;
  bool overlaps_ = false;
};

class OnlineLearner final : public Learner {
 public:
  OnlineLearner(const OffPolicyOptions& options, const Objective& objective, const LearnerContext& context)
      : options_(options),
        objective_(objective),
        threads_(context.threads),
        trainer_(options, objective, context, replay_sizes(options, context.env.info())),
        collector_(context, options.envs, std::min(threads_.size(), (options.envs + 15) / 16),
                   [&](const EnvBatch& batch) {
                     return std::make_unique<ExploringWorker>(options, objective, trainer_, context, batch);
                   }),
        overlap_(context.env.info().in_python && threads_.size() > 1, std::min(threads_.size(), options.shards())),
        has_initial_(context.initial != nullptr) {
    if (context.data != nullptr) {
      if (context.data->count() > options.replay)
        throw InputError(fmt::format("the data has {} steps, which is more than {}.replay, {}", context.data->count(),
                                     options.table, options.replay));
      trainer_.add(trainer_.transitions_of(*context.data, {0, context.data->count()}));
    }
    observe();
  }

  void iterate(double progress, Metrics& metrics) override {
    constexpr std::size_t steps_in_iteration = 100;
    for (std::size_t taken = 0; taken < steps_in_iteration; taken += options_.envs) step(progress);
    trainer_.report(progress, metrics);
    if (options_.initial_epsilon > 0) metrics.push_back({"rollout/exploration_rate", epsilon()});
  }

  std::int64_t steps() const override { return steps_; }
  EpisodeSummary episodes() const override { return collector_.episodes().summary(); }
  double arithmetic() const override { return trainer_.arithmetic() + acting_flop_; }
  std::size_t parameter_count() const override { return objective_.network.parameter_count(); }
  Policy policy() const override { return trainer_.policy(); }

  std::vector<std::string> diagnose() const override {
    if (trainer_.updates() > 0) return {};
    return {fmt::format("the run ended before its first update; lower {}.warmup, or train for longer", options_.table)};
  }

  void save(Archive& archive) const override {
    trainer_.save(archive);
    collector_.save(archive);
    collector_.save_array(archive, "envs.unfinished_transitions", unfinished);
    archive.put_value("off_policy.steps", steps_);
    archive.put("off_policy.update_rate", std::array{options_.updates_per_step, extra_updates_});
    archive.put_value("off_policy.has_initial", std::uint8_t{has_initial_});
  }

  void load(const Archive& archive) override {
    trainer_.load(archive);
    collector_.load_array(archive, "envs.unfinished_transitions", unfinished);
    collector_.load(archive);
    steps_ = archive.value<std::int64_t>("off_policy.steps");
    std::array rate{options_.updates_per_step, 0.0};
    if (archive.has("off_policy.update_rate")) archive.get("off_policy.update_rate", rate);
    const auto learnt_from = static_cast<double>(std::max<std::int64_t>(steps_ - options_.warmup, 0));
    extra_updates_ = rate[1] + learnt_from * (rate[0] - options_.updates_per_step);
    has_initial_ = archive.value<std::uint8_t>("off_policy.has_initial") != 0;
    observe();
  }

 private:
  static std::span<float> unfinished(ExploringWorker& worker) { return worker.writer.state(); }

  void observe() {
    collector_.for_each([](ExploringWorker& worker) { worker.run(0); });
  }

  double epsilon() const {
    if (steps_ < options_.warmup && !has_initial_) return 1;
    const double share = std::min(1.0, static_cast<double>(steps_) / static_cast<double>(options_.exploration_steps));
    return std::lerp(options_.initial_epsilon, options_.final_epsilon, share);
  }

  /// The updates that go with a step do not see its transitions, so they need not wait for it.
  void step(double progress) {
    const ExploringWorker::Exploration exploration{epsilon(), static_cast<float>(options_.action_noise.at(progress))};
    std::atomic<std::size_t> acting = 0;
    collector_.for_each([&](ExploringWorker& worker) { acting += worker.choose(exploration); });
    steps_ += static_cast<std::int64_t>(acting.load());
    if (exploration.epsilon < 1) count_acting(static_cast<double>(acting.load()));

    const double due = trainer_.count() > 0 ? static_cast<double>(steps_ - options_.warmup) : 0;
    const auto learn = [&] {
      trainer_.train_until(static_cast<std::int64_t>(due * options_.updates_per_step + extra_updates_), progress);
    };
    if (overlap_.overlaps()) {
      threads_.for_each(2, [&](std::size_t task, std::size_t) { task == 0 ? collector_.collect(1) : learn(); });
    } else {
      const Stopwatch watch;
      learn();
      const double learning = watch.seconds();
      collector_.collect(1);
      if (trainer_.updates() > 0) overlap_.add(watch.seconds() - learning, learning);
    }

    const Zone zone(Activity::learning, "store");
    for (const auto& worker : collector_.workers()) {
      trainer_.add(worker->writer.finished);
      worker->writer.finished.clear();
    }
  }

  void count_acting(double rows) {
    acting_flop_ += rows * forward_flop_;
    add_to_counter(counters::inference_batches, 1);
    add_to_counter(counters::inference_rows, rows);
    add_to_counter(counters::inference_flop, rows * forward_flop_);
  }

  const OffPolicyOptions& options_;
  const Objective& objective_;
  ThreadPool& threads_;
  TransitionTrainer trainer_;
  Collector<ExploringWorker> collector_;
  OverlapTrial overlap_;
  bool has_initial_;
  std::int64_t steps_ = 0;
  double extra_updates_ = 0;  ///< Beyond what updates_per_step gives, for the steps before a branch changed it.
  double forward_flop_ = objective_.policy.forward_flop();
  double acting_flop_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_online_learner(const OffPolicyOptions& options, const Objective& objective,
                                             const LearnerContext& context) {
  return std::make_unique<OnlineLearner>(options, objective, context);
}

}  // namespace rollick
