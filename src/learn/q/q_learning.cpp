#include "learn/q/q_learning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/bytes.h"
#include "core/spaces.h"
#include "core/zones.h"
#include "kernels/targets.h"
#include "learn/q/grid_lanes.h"
#include "learn/q/summary.h"

namespace rollick {
namespace {

/// An iteration of all agents together grows no longer than this, so that a run stays quick to stop.
constexpr std::size_t max_iteration_steps = 10'000'000;
constexpr std::size_t max_python_iteration_steps = 10'000;

/// A policy whose one layer looks the observation up.
NetworkSpec table_for(const EnvSpec& env) {
  NetworkSpec spec;
  spec.add({.kind = LayerKind::input, .name = "observation", .width = observation_size(env.observation)});
  spec.outputs = {{"policy", spec.add({.kind = LayerKind::table,
                                       .name = "q",
                                       .inputs = {0},
                                       .width = choice_count(env.actions),
                                       .categories = category_counts(env.observation)})}};
  return spec;
}

class QLearner final : public Learner {
 public:
  QLearner(QOptions options, const LearnerContext& context)
      : options_(std::move(options)),
        settings_(options_.settings()),
        env_(context.env),
        threads_(context.threads),
        parallel_(!env_.info().one_thread),
        network_(table_for(env_.info().spec)),
        table_size_(network_.parameter_count()),
        agents_(options_.all_agents()),
        tables_(agents_.size() * padded(table_size_), static_cast<float>(options_.initial_value)) {
    threads_.for_each(agents_.size(), parallel_, [&](std::size_t i, std::size_t) {
      if (context.initial != nullptr) std::copy_n(context.initial->parameters.begin(), table_size_, table(i).begin());
      const EnvBatch batch{{i * options_.envs, options_.envs}, context.seed, Purpose::training_envs};
      agents_[i] =
          env_.grid() != nullptr ? make_grid_agent(env_, batch, table(i)) : make_env_agent(env_, batch, table(i));
    });
    plan_lanes();
  }

  void iterate(double progress, Metrics& metrics) override {
    const std::size_t steps = iteration_steps();
    Zone zone(Activity::learning, "step and learn");
    const auto rule_of = [&](std::size_t agent) {
      const QSetting& setting = settings_[agent / options_.agents];
      return QRule(options_.gamma, setting.learning_rate.at(progress), setting.epsilon.at(progress));
    };
    for (std::size_t i = 0; i < lanes_.size(); ++i) lanes_[i].rule = rule_of(i);
    const std::size_t alone = agents_.size() - lanes_.size();
    threads_.for_each(lane_groups_.size() + alone, parallel_, [&](std::size_t job, std::size_t) {
      std::optional<kernels::FlushDenormals> flush;
      if (parallel_) flush.emplace();  // Python must run with its usual floating-point settings.
      if (job < lane_groups_.size()) return grid_lanes_->learn(lane_groups_[job], steps);
      const std::size_t agent = lanes_.size() + job - lane_groups_.size();
      agents_[agent]->learn(rule_of(agent), steps);
    });
    steps_of_each_ += static_cast<std::int64_t>(steps);
    for (const auto& agent : agents_) idle_steps_ += std::exchange(agent->idle_steps, 0);

    zone.next(Activity::learning, "metrics");
    summarize();
    if (options_.epsilons.empty()) metrics.push_back({"rollout/exploration_rate", options_.epsilon.at(progress)});
    if (options_.learning_rates.empty())
      metrics.push_back({"train/learning_rate", options_.learning_rate.at(progress)});
    if (returns_.count > 1)
      metrics.push_back({"rollout/ep_rew_std", std::sqrt(returns_.squares / (returns_.count - 1))});
  }

  std::int64_t steps() const override { return steps_of_each_ * static_cast<std::int64_t>(all_envs()) - idle_steps_; }
  EpisodeSummary episodes() const override { return summary_; }
  double arithmetic() const override { return 0; }
  std::size_t parameter_count() const override { return table_size_; }

  Policy policy() const override {
    const std::span<const float> values = table(best_agent_);
    return {.network = network_,
            .parameters = {values.begin(), values.end()},
            .spaces = env_.info().spec,
            .steps = steps()};
  }

  RunSummary run_summary() const override {
    std::vector<AgentResult> results;
    results.reserve(agents_.size());
    for (std::size_t i = 0; i < agents_.size(); ++i)
      results.push_back({table(i), agents_[i]->episodes.summary().mean_return});
    return q_summary(options_, env_.grid(), results, best_agent_);
  }

  void save(Archive& archive) const override {
    archive.refer_to("q.tables", tables_);
    archive.put("q.agents", agent_records());
    archive.put_value("q.steps_of_each_env", steps_of_each_);
    if (idle_steps_ > 0) archive.put_value("q.idle_steps", idle_steps_);
  }

  void load(const Archive& archive) override {
    archive.get("q.tables", tables_);
    steps_of_each_ = archive.value<std::int64_t>("q.steps_of_each_env");
    if (archive.has("q.idle_steps")) idle_steps_ = archive.value<std::int64_t>("q.idle_steps");
    std::string records = agent_records();
    archive.get("q.agents", records);
    const std::size_t size = records.size() / agents_.size();
    for (std::size_t i = 0; i < agents_.size(); ++i) {
      std::string_view record(&records[i * size], size);
      take_bytes(record, std::span(&agents_[i]->episodes, 1));
      agents_[i]->load(record);
    }
    summarize();
  }

 private:
  /// Puts the first agents in lanes, in whole vectors, unless that would leave threads with little to do.
  void plan_lanes() {
    constexpr std::size_t least_for_a_thread = vector_floats / 2;
    const std::size_t most_vectors = GridLanes::most_lanes(padded(table_size_)) / vector_floats;
    const std::size_t vectors = agents_.size() / vector_floats;
    if (env_.grid() == nullptr || options_.envs > 1 || most_vectors == 0 || vectors == 0 ||
        agents_.size() < least_for_a_thread * threads_.size())
      return;
    grid_lanes_.emplace(*env_.grid(), env_.info().spec.max_steps);
    for (std::size_t i = 0; i < vectors * vector_floats; ++i)
      lanes_.push_back({&lend_state(*agents_[i]), &agents_[i]->episodes, table(i).data(), {0, 0, 0}});
    const std::size_t groups =
        std::min(vectors, round_up((vectors + most_vectors - 1) / most_vectors, threads_.size()));
    for (std::size_t i = 0; i < groups; ++i) {
      const Range own = Range{0, vectors}.part(i, groups);
      lane_groups_.emplace_back(&lanes_[own.first * vector_floats], own.count * vector_floats);
    }
  }

  std::size_t all_envs() const { return agents_.size() * options_.envs; }

  // Each table starts a cache line, so that threads share none.
  std::span<float> table(std::size_t agent) { return {&tables_[agent * padded(table_size_)], table_size_}; }
  std::span<const float> table(std::size_t agent) const { return {&tables_[agent * padded(table_size_)], table_size_}; }

  /// Powers of ten times the horizon, between a hundredth and a tenth of the run so far. A run of any length then has a
  /// few hundred rows of metrics, and stops exactly at a round number of steps.
  std::size_t iteration_steps() const {
    std::size_t steps = options_.horizon;
    while (100 * steps <= static_cast<std::size_t>(steps_of_each_) &&
           10 * steps * all_envs() <= (parallel_ ? max_iteration_steps : max_python_iteration_steps))
      steps *= 10;
    return steps;
  }

  void summarize() {
    returns_ = {};
    Moments lengths;
    summary_ = {.count = agents_[0]->episodes.summary().count};
    best_agent_ = 0;
    std::optional<double> most;
    for (std::size_t i = 0; i < agents_.size(); ++i) {
      const auto [count, mean_return, mean_length] = agents_[i]->episodes.summary();
      summary_.count = std::min(summary_.count, count);
      if (!mean_return) continue;
      returns_.add(*mean_return);
      lengths.add(mean_length);
      if (mean_return <= most) continue;
      most = mean_return;
      best_agent_ = i;
    }
    if (most) summary_ = {summary_.count, returns_.mean, lengths.mean};
  }

  std::string agent_records() const {
    std::string records;
    for (const auto& agent : agents_) records.append(bytes_of(std::span(&agent->episodes, 1))).append(agent->save());
    return records;
  }

  QOptions options_;
  std::vector<QSetting> settings_;
  const EnvSource& env_;
  ThreadPool& threads_;
  bool parallel_;
  NetworkSpec network_;
  std::size_t table_size_;
  std::vector<std::unique_ptr<Agent>> agents_;
  Buffer<float> tables_;
  std::optional<GridLanes> grid_lanes_;
  std::vector<GridLanes::Lane> lanes_;
  std::vector<std::span<const GridLanes::Lane>> lane_groups_;
  std::int64_t steps_of_each_ = 0;
  std::int64_t idle_steps_ = 0;
  EpisodeSummary summary_;
  Moments returns_;
  std::size_t best_agent_ = 0;  ///< The agent with the best recent episodes, whose table is the policy.
};

class QLearning final : public Algorithm {
 public:
  void declare(Options& options) override { options_.declare(options); }

  void finalize(const Options& options, const EnvSource& env) override {
    const EnvInfo info = env.info();
    if (info.item_tokens > 0)
      throw InputError(fmt::format("the actions of {} vary in number, which only ppo takes", info.name));
    if (info.agents > 1)
      throw InputError(fmt::format("q-learning is for one agent, but {} has {}; try ppo", info.name, info.agents));
    if (info.one_batch && options_.all_agents() > 1)
      throw InputError("each agent needs envs of its own, so pass a function that makes the env, not the env itself");
    options_.envs = fitting_env_count(info, options, "q.envs", options_.envs);
    for (const Field& field : info.spec.observation) {
      if (field.type == Field::Type::discrete) continue;
      throw InputError(fmt::format("q-learning needs discrete observations, but {} of {} is {}; try ppo", field.name,
                                   info.name, field.type == Field::Type::real ? "real" : "bytes"));
    }
    if (info.spec.actions.kind != ActionSpace::Kind::discrete) {
      throw InputError(fmt::format("q-learning needs one discrete action, but {} takes {}; try ppo", info.name,
                                   describe(info.spec.actions)));
    }
    network_ = table_for(info.spec);
    network_.check();
  }

  void check_initial(const Policy& policy, const std::string& source) const override {
    if (!policy.network.same_graph(network_)) throw InputError(fmt::format("{} is not a table for this env", source));
  }

  double bytes(const EnvSource& env, std::size_t /*threads*/) const override {
    const auto table = static_cast<double>(sizeof(float) * padded(network_.parameter_count()));
    const double agent =
        3 * table + 5 * sizeof(RecentEpisodes) + static_cast<double>(options_.envs) * env.bytes_per_env();
    return static_cast<double>(options_.all_agents()) * agent + 5 * table;
  }

  std::size_t agents() const override { return options_.all_agents(); }
  std::size_t useful_threads() const override { return options_.all_agents(); }

  TuningHints tuning_hints() const override {
    return {.memory = "q.agents or q.envs",
            .inference_batch = "q.envs",
            .iteration_size = "q.horizon",
            .parallel_work = "q.agents"};
  }

  std::unique_ptr<Learner> start(const LearnerContext& context) const override {
    return std::make_unique<QLearner>(options_, context);
  }

 private:
  QOptions options_;
  NetworkSpec network_;
};

}  // namespace

std::unique_ptr<Algorithm> make_q_learning() { return std::make_unique<QLearning>(); }

}  // namespace rollick
