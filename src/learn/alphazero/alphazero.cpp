#include "learn/alphazero/alphazero.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "learn/alphazero/recorded_positions.h"
#include "learn/alphazero/self_play.h"
#include "nn/native/native.h"

namespace rollick {
namespace {

/// A row of a minibatch.
struct Columns {
  explicit Columns(const Rules& rules)
      : policy{rules.observation_size(), rules.moves()},
        mask{policy.end(), rules.moves()},
        values{mask.end(), rules.players()} {}

  Range policy;  ///< The observation comes before it.
  Range mask;
  Range values;  ///< From the mover's seat on.
};

class AlphaZeroLearner final : public Learner {
 public:
  AlphaZeroLearner(AlphaZeroOptions options, NetworkSpec network, const LearnerContext& context)
      : options_(std::move(options)),
        network_(std::move(network)),
        rules_(*context.env.game()),
        spaces_(context.env.info().spec),
        columns_(rules_),
        trainer_(options_, network_,
                 context.initial != nullptr ? context.initial->parameters : context.fresh_parameters(network_),
                 columns_.values.end(), context, *context.devices.acting),
        self_play_(options_, context, trainer_.backend()),
        records_(rules_),
        ranks_(context.ranks),
        replay_(records_.size(), capacity_of_rank(options_.replay, ranks_.count())),
        scratch_(options_.shards()) {
    if (!context.games.empty() && !context.will_be_loaded)
      add_recorded_positions(context.games, rules_, ranks_, options_.replay, replay_);
    const float weight = options_.row_weight();
    losses_[0] = {.kind = Loss::Kind::cross_entropy,
                  .outputs = {network_.output("policy")},
                  .target = columns_.policy,
                  .mask = columns_.mask,
                  .settings = {weight}};
    losses_[1] = {
        .kind = Loss::Kind::value,
        .outputs = {network_.output("value")},
        .target = columns_.values,
        .old = columns_.values.first,
        .settings = {weight * static_cast<float>(options_.value_weight) / static_cast<float>(rules_.players())}};
  }

  void iterate(double progress, Metrics& metrics) override {
    if (Metrics unused; steps_ == 0 && recorded_ == 0)
      learn(replay_.count(), progress, unused);  // From a file's games.
    const SearchCounts before = self_play_.counts();
    const std::int64_t earlier = replay_.added();
    self_play_.play(replay_);
    steps_ += static_cast<std::int64_t>(options_.games * options_.horizon);
    const auto [totals, held] = learn(static_cast<std::size_t>(replay_.added() - earlier), progress, metrics);

    const Zone zone(Activity::learning, "metrics");
    const SearchCounts now = self_play_.counts();
    trainer_.count_acting(before, now, (now.evaluations - before.evaluations) * network_.forward_flop());
    metrics.push_back({"train/replay_size", held});
    if (now.games > before.games)
      metrics.push_back(
          {"rollout/truncated", static_cast<double>(self_play_.truncated()) / (now.games - before.games)});
    if (totals.empty()) return;
    const double rows = totals[0].rows;
    metrics.insert(metrics.end(),
                   {{"train/policy_loss", totals[0].loss / rows},
                    {"train/entropy_loss", -totals[0].entropy / rows},
                    {"train/value_loss", totals[1].loss / rows / static_cast<double>(rules_.players())}});
  }

  std::int64_t steps() const override { return steps_; }
  EpisodeSummary episodes() const override { return self_play_.episodes().summary(); }
  double arithmetic() const override { return trainer_.arithmetic(); }
  std::size_t parameter_count() const override { return network_.parameter_count(); }
  SearchCounts searched() const override { return self_play_.counts(); }

  Policy policy() const override {
    return {.network = network_, .parameters = trainer_.backend().parameters(), .spaces = spaces_, .steps = steps_};
  }

  void save(Archive& archive) const override {
    trainer_.save(archive);
    self_play_.save(archive);
    replay_.save(archive, ranks_);
    archive.put_value("alphazero.recorded", recorded_);
    archive.put_value("alphazero.steps", steps_);
  }

  void load(const Archive& archive) override {
    trainer_.load(archive);
    self_play_.load(archive);
    replay_.load(archive, ranks_, options_.replay);
    recorded_ = archive.value<std::int64_t>(archive.has("alphazero.recorded") ? "alphazero.recorded" : "replay.added");
    steps_ = archive.value<std::int64_t>("alphazero.steps");
  }

 private:
  /// One shard's scratch.
  struct alignas(cache_line) ShardScratch {
    GameState state;
    std::vector<int> legal;
    std::vector<int> images;
    std::vector<float> values;
  };

  /// Makes the updates that are due after this rank has added so many positions. Returns the sums of the losses, and
  /// the positions that all ranks hold.
  std::pair<std::vector<LossSums>, double> learn(std::size_t positions, double progress, Metrics& metrics) {
    std::array counts{static_cast<double>(positions), static_cast<double>(replay_.count()),
                      replay_.count() == 0 ? 1.0 : 0.0};
    ranks_.add_up(counts);
    const auto [added, held, empty_replays] = counts;
    recorded_ += static_cast<std::int64_t>(added);
    const auto write = [this](std::size_t shard, Random& random, float* row) {
      write_row(replay_.sample(random), scratch_[shard], random, row);
    };
    return {trainer_.train(empty_replays > 0 ? 0 : recorded_, progress, losses_, write, metrics), held};
  }

  void write_row(const char* record, ShardScratch& scratch, Random& random, float* row) const {
    auto& [state, legal, images, values] = scratch;
    values.resize(rules_.players());
    records_.read(record, state, values);
    std::rotate_copy(values.begin(), values.begin() + rules_.observer(state.data()), values.end(),
                     row + columns_.values.first);
    std::fill(row + columns_.policy.first, row + columns_.mask.end(), 0.0F);
    if (records_.has(record, Records::afterstate)) {
      row[columns_.policy.first] = row[columns_.mask.first] = 1;  // A lone move leaves the policy nothing to learn.
      return rules_.observe(state.data(), row);
    }
    rules_.legal_moves(state.data(), legal);
    images.resize(rules_.moves());
    std::iota(images.begin(), images.end(), 0);
    if (options_.symmetries) rules_.game().symmetry(state.data(), images, random);
    rules_.observe(state.data(), row);
    float total = 0;
    for (const int move : legal) total += records_.share(record, move);
    for (const int move : legal) {
      const auto image = static_cast<std::size_t>(images[static_cast<std::size_t>(move)]);
      if (image >= rules_.moves()) rules_.fail("a symmetry that takes a move out of range");
      row[columns_.policy.first + image] = records_.share(record, move) / total;
      row[columns_.mask.first + image] = 1;
    }
  }

  AlphaZeroOptions options_;
  NetworkSpec network_;
  const Rules& rules_;
  EnvSpec spaces_;
  Columns columns_;
  ReplayTrainer trainer_;
  SelfPlay self_play_;
  Records records_;
  Ranks& ranks_;
  Replay replay_;
  std::vector<ShardScratch> scratch_;
  std::array<Loss, 2> losses_;
  std::int64_t steps_ = 0;
  std::int64_t recorded_ = 0;  ///< Positions recorded by all ranks.
};

class AlphaZero final : public Algorithm {
 public:
  void declare(Options& options) override { options_.declare(options); }

  void finalize(const Options& options, const EnvSource& env) override {
    if (env.game() == nullptr)
      throw InputError(
          fmt::format("alphazero needs a game, which {} is not; 'rollick list' shows them, and ppo takes any env",
                      env.info().name));
    if (options_.network.normalize_observations)
      throw InputError("alphazero does not take network.normalize_observations; scale the game's own instead");
    if (options_.search.simulations == 0)
      throw InputError("alphazero learns from its search, so search.simulations must be at least 1");
    options_.network.body.finalize(options, {}, {});
    if (options_.network.body.has(ListedLayer::Kind::gru))
      throw InputError("in a game all see everything, so alphazero takes no GRU");
    network_ = actor_critic(options_.network, env.info().spec, env.game()->players());
    const detail::GameTraits& traits = env.game()->traits();
    if (options_.search.afterstates && !traits.has_observer)
      throw InputError("alphazero.afterstates needs a game with an observer; see docs/own-games.md");
    if (options_.score_share > 0 && !traits.has_score)
      throw InputError("alphazero.score_share needs a game with a score; see docs/own-games.md");
    options_.search_for_playing();
  }

  std::string playing_options() const override {
    return options_.search_for_playing().shape_as_toml() +
           (options_.search.afterstates ? "[alphazero]\nafterstates = true\n" : "");
  }

  void check_initial(const Policy& policy, const std::string& source) const override {
    check_same_network(policy, network_, false, source);
  }

  double bytes(const EnvSource& env, std::size_t threads) const override {
    const Rules& rules = *env.game();
    const auto number = [](std::size_t count) { return static_cast<double>(count); };
    constexpr std::size_t usual_length = 200;
    const double records =
        3 * number(options_.replay) + 4 * number(options_.games) * number(options_.horizon + usual_length);
    const double rows = number(options_.minibatch) + number(options_.games) * number(options_.search.leaves);
    return records * number(Records(rules).size()) +
           rows * number(sizeof(float) * padded(Columns(rules).values.end())) +
           number(options_.games) * options_.search.tree_bytes(rules.state_size(), rules.players(), rules.moves()) +
           1e6 * number(options_.search.cache * threads) + native::backend_bytes(network_, options_.shards(), threads);
  }

  double replay_bytes(const EnvSource& env) const override {
    return static_cast<double>(options_.replay * Records(*env.game()).size());
  }

  std::optional<Workload> workload(const EnvSource& /*env*/, std::size_t threads) const override {
    return Workload{.acting = network_,
                    .acting_outputs = {"policy", "value"},
                    .acting_rows = options_.search.rows_in_a_batch(options_.games, threads),
                    .learning = network_,
                    .learning_rows = options_.minibatch,
                    .suits_int8 = true};
  }

  bool takes_games() const override { return true; }
  bool searches() const override { return true; }
  GameUse game_use() const override { return {.searches_states = true, .learns_symmetries = options_.symmetries}; }

  std::pair<std::string, std::size_t> shared_envs() const override { return {"alphazero.games", options_.games}; }
  std::size_t useful_threads() const override { return options_.games; }

  TuningHints tuning_hints() const override {
    return {.memory = "alphazero.replay, alphazero.games, search.simulations or network.hidden",
            .inference_batch = "alphazero.games",
            .iteration_size = "alphazero.horizon",
            .learning_batch = "alphazero.minibatch",
            .passes = "alphazero.passes",
            .network_size = "network.hidden",
            .parallel_work = "alphazero.games and alphazero.minibatch"};
  }

  std::unique_ptr<Learner> start(const LearnerContext& context) const override {
    return std::make_unique<AlphaZeroLearner>(options_, network_, context);
  }

 private:
  AlphaZeroOptions options_;
  NetworkSpec network_;
};

}  // namespace

std::unique_ptr<Algorithm> make_alphazero() { return std::make_unique<AlphaZero>(); }

}  // namespace rollick
