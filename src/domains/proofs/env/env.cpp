#include "domains/proofs/env/env.h"

#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "core/bytes.h"
#include "core/compiler.h"
#include "core/os/system.h"
#include "core/text.h"
#include "core/zones.h"
#include "domains/proofs/env/corruption.h"
#include "domains/proofs/env/options.h"
#include "domains/proofs/env/view.h"

namespace rollick {
namespace {

/// Whole numbers, so that their sums do not depend on the threads.
struct ProofCounts {
  std::uint64_t steps = 0;
  std::uint64_t successors = 0;
  std::array<std::uint64_t, 2> queries{};  ///< This and the next are for false queries, then true ones.
  std::array<std::uint64_t, 2> proved{};

  logic::PruneCounts pruned{};

  ProofCounts& operator+=(const ProofCounts& other) {
    steps += other.steps;
    successors += other.successors;
    for (const std::size_t truth : {0U, 1U}) {
      queries[truth] += other.queries[truth];
      proved[truth] += other.proved[truth];
    }

    pruned += other.pruned;
    return *this;
  }
};

/// What the batches of one env share.
struct ProofEnvShared {
  ProofEnvShared(ProofOptions given, std::shared_ptr<const logic::Graph> loaded)
      : options(std::move(given)), graph(std::move(loaded)), view(*graph, options.max_depth) {
    for (const logic::Atom& fact : graph->train.all()) {
      if (!graph->rules_for(fact.relation).empty()) training_queries.push_back(fact);
    }
    if (training_queries.empty())
      throw InputError(
          fmt::format("no rule concludes a relation that has training facts in {}, so there is no query to learn from",
                      options.graph));
  }

  std::span<const logic::Atom> queries_for(Purpose purpose) const {
    if (purpose == Purpose::test_envs && !graph->test.empty()) return graph->test;
    return purpose == Purpose::training_envs || graph->valid.empty() ? training_queries : graph->valid;
  }

  ProofOptions options;
  std::shared_ptr<const logic::Graph> graph;
  GoalView view;
  std::vector<logic::Atom> training_queries;
  std::mutex mutex;
  ProofCounts recent;
  ProofCounts total;
};

class ProofVecEnv final : public VecEnv {
 public:
  ProofVecEnv(std::shared_ptr<ProofEnvShared> shared, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices),
        shared_(std::move(shared)),
        graph_(*shared_->graph),
        options_(shared_->options),
        training_(batch.purpose == Purpose::training_envs),
        queries_(shared_->queries_for(batch.purpose)),
        corrupter_{graph_.train, training_ ? graph_.train : graph_.known, graph_.names.entities.size()},
        resolver_(graph_, options_.resolver()),
        derivations_(batch.indices.count) {
    for (std::size_t env = 0; env < batch.indices.count; ++env) {
      episodes_.push_back({generator(batch.seed, batch.indices.first + env, batch.purpose)});
      derivations_[env].path.reserve(options_.max_depth + 1);
      ended_.emplace_back(env, nullptr);
    }
    reset_ended();
    resolver_.expand(derivations_);
  }

  static std::size_t record_size(std::size_t max_depth) {
    return sizeof(Episode) + sizeof(logic::Atom) + sizeof(std::uint32_t) + max_depth * sizeof(logic::Goals);
  }

  std::string save() const override {
    std::string records;
    for (std::size_t env = 0; env < rows(); ++env) {
      const logic::Derivation& derivation = derivations_[env];
      records.append(bytes_of(std::span(&episodes_[env], 1)))
          .append(bytes_of(std::span(&derivation.hidden, 1)))
          .append(bytes_of(std::array{static_cast<std::uint32_t>(derivation.path.size())}))
          .append(bytes_of(derivation.path))
          .resize((env + 1) * record_size(options_.max_depth));
    }
    return records;
  }

  void load(std::string_view records) override {
    for (std::size_t env = 0; env < rows(); ++env) {
      logic::Derivation& derivation = derivations_[env];
      std::string_view record = records.substr(env * record_size(options_.max_depth));
      std::array<std::uint32_t, 1> length{};
      take_bytes(record, std::span(&episodes_[env], 1));
      take_bytes(record, std::span(&derivation.hidden, 1));
      take_bytes(record, length);
      derivation.path.resize(std::clamp<std::size_t>(length[0], 1, options_.max_depth));
      take_bytes(record, derivation.path);
    }
    resolver_.expand(derivations_);
  }

 private:
  struct Episode {
    Random random;
    std::uint64_t truth = 1;
  };

  // Each loop prefetches the memory that the next one reads.
  void reset_ended() {
    for (auto& [env, fact] : ended_) {
      fact = &queries_[static_cast<std::size_t>(episodes_[env].random.below(static_cast<int>(queries_.size())))];
      prefetch(fact);
    }
    for (const auto& [env, fact] : ended_) {
      for (const logic::Term entity : fact->terms) graph_.train.prefetch(entity);
    }
    for (const auto& [env, fact] : ended_) {
      for (const logic::Term entity : fact->terms) graph_.train.prefetch_edges(entity);
    }
    for (const auto& [env, fact] : ended_) reset(env, *fact);
    ended_.clear();
  }

  // A corrupted query also hides the fact that it was made from, which would otherwise give it away.
  void reset(std::size_t env, const logic::Atom& fact) {
    auto& [random, truth] = episodes_[env];
    std::optional<logic::Atom> wrong;
    if (random.uniform() < options_.corrupted)
      wrong = corrupter_.corrupt(fact, random.uniform() < options_.near, random);
    truth = wrong ? 0 : 1;
    resolver_.start(derivations_[env], wrong.value_or(fact),
                    training_ || graph_.train.contains(fact) ? fact : logic::Atom{});
  }

  void write_observations(EnvBuffers& out) override {
    shared_->view.write(derivations_, resolver_, out.observations, out.items);
  }

  void take_actions(ConstMatrixView actions, EnvBuffers& out) {
    const Zone zone(Activity::env, "take actions");
    ProofCounts counts{.steps = rows()};
    for (std::size_t env = 0; env < rows(); ++env) {
      const std::span successors = resolver_.successors(env);
      const auto action = static_cast<std::size_t>(actions[env][0]);
      if (action > successors.size())
        throw Error(fmt::format("action {} is not one of {}", action, successors.size() + 1));
      counts.successors += successors.size();
      counts.pruned += resolver_.pruned(env);
      const bool proved = action > 0 && successors[action - 1].count == 0;
      const bool too_deep = action > 0 && !proved && derivations_[env].depth() + 1 == options_.max_depth;
      const std::uint64_t truth = episodes_[env].truth;
      out.rewards[env] = proved ? (truth != 0 ? 1 : -static_cast<float>(options_.penalty)) : 0;
      out.terminated[env] = action == 0 || proved || too_deep ? 1 : 0;
      if (out.terminated[env] == 0) {
        resolver_.advance(derivations_[env], successors[action - 1]);
        continue;
      }
      ++counts.queries[truth];
      counts.proved[truth] += proved ? 1 : 0;
      counts.pruned.too_deep += too_deep ? 1 : 0;
      ended_.emplace_back(env, nullptr);
    }
    reset_ended();
    if (!training_) return;
    const std::lock_guard lock(shared_->mutex);
    shared_->recent += counts;
    shared_->total += counts;
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    take_actions(actions, out);
    resolver_.expand(derivations_);
    write_observations(out);
  }

  std::shared_ptr<ProofEnvShared> shared_;
  const logic::Graph& graph_;
  const ProofOptions& options_;
  bool training_;
  std::span<const logic::Atom> queries_;
  Corrupter corrupter_;
  logic::Resolver resolver_;
  std::vector<logic::Derivation> derivations_;
  std::vector<Episode> episodes_;
  std::vector<std::pair<std::size_t, const logic::Atom*>> ended_;  ///< Ended envs, and the facts of their next queries.
};

class ProofEnv final : public BatchedEnv {
 public:
  explicit ProofEnv(std::shared_ptr<ProofEnvShared> shared) : shared_(std::move(shared)) {}

  EnvInfo info() const override {
    const logic::Graph& graph = *shared_->graph;
    EnvInfo info{.name = proof_env_name,
                 .spec = GoalView::spaces(),
                 .item_tokens = shared_->view.tokens(),
                 .length_option = "env.max_depth"};
    info.spec.identity =
        fmt::format("{} facts, {} rules, {:016x}", graph.train.all().size(), graph.rules.size(), graph.fingerprint());
    return info;
  }

  std::size_t state_size() const override { return ProofVecEnv::record_size(shared_->options.max_depth); }

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const override {
    return std::make_unique<ProofVecEnv>(shared_, std::move(info), batch);
  }

  void check_initial(const std::string& data, const std::string& source) const override {
    if (data != shared_->graph->program())
      throw InputError(fmt::format("{} was trained with other relations or rules", source));
  }

  std::unique_ptr<Renderer> make_renderer(const Path& /*record*/) const override {
    throw InputError("eval does not draw proofs; 'rollick prove' prints them");
  }

  EnvStatistics take_statistics() const override {
    const std::lock_guard lock(shared_->mutex);
    const ProofCounts counts = std::exchange(shared_->recent, {});
    EnvStatistics all;
    const auto add = [&all](const char* name, std::uint64_t count, std::uint64_t among = 1) {
      if (among > 0) all[name] = static_cast<double>(count) / static_cast<double>(among);
    };
    add("proof/true_proved", counts.proved[1], counts.queries[1]);
    add("proof/corrupted_proved", counts.proved[0], counts.queries[0]);
    add("proof/successors", counts.successors, counts.steps);
    add("proof/too_deep", counts.pruned.too_deep);
    add("proof/too_many_goals", counts.pruned.too_long);
    add("proof/truncated_states", counts.pruned.truncated);
    add("proof/dropped_successors", counts.pruned.dropped);
    return all;
  }

  RunSummary run_summary() const override {
    const std::lock_guard lock(shared_->mutex);
    const ProofCounts& counts = shared_->total;
    const auto shown = [](std::uint64_t count) { return with_commas(static_cast<std::int64_t>(count)); };
    return {fmt::format("In {} steps, env.max_depth ended {} episodes, env.max_goals left out {} successors,\n"
                        "and env.max_successors cut {} from {} states.\n",
                        shown(counts.steps), shown(counts.pruned.too_deep), shown(counts.pruned.too_long),
                        shown(counts.pruned.dropped), shown(counts.pruned.truncated)),
            fmt::format(
                R"({{"limits":{{"too_deep":{},"too_many_goals":{},"truncated_states":{},"dropped_successors":{}}}}})",
                counts.pruned.too_deep, counts.pruned.too_long, counts.pruned.truncated, counts.pruned.dropped)};
  }

 private:
  std::shared_ptr<ProofEnvShared> shared_;
};

class ProofBuilder final : public EnvBuilder {
 public:
  void declare(Options& options) override { options_.declare(options); }

  BuiltEnv build(const std::string& stored) const override {
    const std::shared_ptr<const logic::Graph> all = options_.load(stored);
    auto shared = std::make_shared<ProofEnvShared>(options_, stored.empty() ? options_.with_acting_rules(all) : all);
    if (shared->graph != all)
      notice(fmt::format("{} of the {} rules are actions (env.max_rules), and a ranking uses them all",
                         with_commas(std::ssize(shared->graph->rules)), with_commas(std::ssize(all->rules))));
    return {.data = shared->graph->program(), .batched = std::make_shared<ProofEnv>(shared)};
  }

 private:
  ProofOptions options_;
};

}  // namespace

std::unique_ptr<EnvBuilder> make_proof_builder() { return std::make_unique<ProofBuilder>(); }

}  // namespace rollick
