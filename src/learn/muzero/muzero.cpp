#include "learn/muzero/muzero.h"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <utility>

#include "core/os/system.h"
#include "core/spaces.h"
#include "learn/muzero/self_play.h"
#include "learn/muzero/targets.h"
#include "nn/native/native.h"

namespace rollick {
namespace {

MuZeroOptions for_rank(MuZeroOptions options, const Ranks& ranks) {
  const std::size_t own = ranks.share_of(options.envs).count;
  options.replay = round_up(options.replay, options.envs) / options.envs * own;
  options.envs = own;
  return options;
}

class MuZeroLearner final : public Learner {
 public:
  MuZeroLearner(MuZeroOptions options, MuZeroNetworks networks, const LearnerContext& context)
      : ranks_(context.ranks),
        all_envs_(options.envs),
        options_(for_rank(std::move(options), ranks_)),
        networks_(std::move(networks)),
        search_(options_.search.shape_as_toml()),
        device_(context.devices.acting),
        trainer_(options_, networks_.unrolled,
                 context.initial != nullptr ? networks_.parameters_in(*context.initial, context.seed)
                                            : context.fresh_parameters(networks_.unrolled),
                 networks_.columns.count, context, *context.devices.learning),
        layout_(context.env),
        replay_(layout_.size(), options_.replay),
        shared_{options_, layout_,
                replay_,  ranks_.share_of(all_envs_).first,
                policy(), std::string(options_.horizon * options_.envs * layout_.size(), 0)},
        collector_(context, all_envs_, context.threads.size(),
                   [&](const EnvBatch& batch) { return std::make_unique<MuZeroWorker>(shared_, context.env, batch); }),
        targets_(options_, networks_, layout_, replay_) {}

  void iterate(double progress, Metrics& metrics) override {
    const SearchCounts before = searched();
    self_play();

    const auto write = [this](std::size_t /*shard*/, Random& random, float* row) {
      targets_.write_row(replay_.added() - 1 - random.below(static_cast<int>(replay_.count())), random, row);
    };
    const std::vector<LossSums> totals = trainer_.train(steps(), progress, networks_.losses, write, metrics);

    const Zone zone(Activity::learning, "metrics");
    const SearchCounts now = searched();
    const double roots = now.roots - before.roots;
    trainer_.count_acting(before, now,
                          roots * networks_.first.forward_flop() +
                              (now.evaluations - before.evaluations - roots) * networks_.dynamics.forward_flop());
    metrics.push_back(
        {"train/replay_size", static_cast<double>(of_all_ranks(static_cast<std::int64_t>(replay_.count())))});
    report(totals, metrics);
    if (targets_.clipped() && !std::exchange(warned_of_clipping_, true))
      notice(fmt::format("rewards or returns go beyond network.max_value, {}, and are learnt as that; raise it",
                         networks_.shape.limit));
  }

  std::int64_t steps() const override { return of_all_ranks(replay_.added()); }
  EpisodeSummary episodes() const override { return collector_.episodes().summary(); }
  double arithmetic() const override { return trainer_.arithmetic(); }
  std::size_t parameter_count() const override { return networks_.unrolled.parameter_count(); }

  SearchCounts searched() const override {
    SearchCounts total{.games = collector_.own_episode_count()};
    for (const auto& worker : collector_.workers()) total += worker->counts();
    return total;
  }

  Policy policy() const override {
    const Zone zone(Activity::learning, "copy weights");
    Policy policy = networks_.policy(trainer_.backend().parameters(), search_);
    policy.steps = steps();
    policy.device = device_;
    return policy;
  }

  void save(Archive& archive) const override {
    trainer_.save(archive);
    replay_.save_by_env(archive, ranks_, all_envs_);
    collector_.save(archive);
  }

  void load(const Archive& archive) override {
    trainer_.load(archive);
    replay_.load_by_env(archive, ranks_, all_envs_);
    collector_.load(archive);
  }

 private:
  void self_play() {
    shared_.policy = policy();
    Zone zone(Activity::search, "self-play");
    collector_.collect(options_.horizon);
    zone.next(Activity::learning, "replay");
    replay_.add(shared_.records);
  }

  std::int64_t of_all_ranks(std::int64_t records) const {
    return records / static_cast<std::int64_t>(options_.envs) * static_cast<std::int64_t>(all_envs_);
  }

  /// Each loss is the mean over the stages that had a target for it.
  void report(const std::vector<LossSums>& totals, Metrics& metrics) const {
    std::map<std::string_view, LossSums> named;
    for (std::size_t i = 0; i < totals.size(); ++i) named[networks_.loss_names[i]] += totals[i];
    for (const auto& [name, sums] : named) {
      if (sums.rows == 0) continue;
      metrics.push_back({name, sums.loss / sums.rows});
      if (name == "train/policy_loss") metrics.push_back({"train/entropy_loss", -sums.entropy / sums.rows});
    }
  }

  Ranks& ranks_;
  std::size_t all_envs_;
  MuZeroOptions options_;  ///< With this rank's envs and replay.
  MuZeroNetworks networks_;
  std::string search_;
  const Device* device_;
  ReplayTrainer trainer_;
  StepRecords layout_;
  Replay replay_;
  MuZeroWorker::Shared shared_;
  Collector<MuZeroWorker> collector_;
  Targets targets_;
  bool warned_of_clipping_ = false;
};

/// The longest list of outcomes after a move, in some random games. 0 if lists do not tell outcomes apart, since chance
/// is sampled, or moves twice running, or has too many.
std::size_t listed_outcomes(const Rules& rules) {
  constexpr std::size_t too_many = 256;
  Random random;
  GameState state = rules.start(random);
  std::vector<int> moves;
  std::vector<Chance> listed;
  std::size_t longest = 1;
  for (std::size_t left = rules.game().one_thread() ? 2000 : 20'000; left > 0; --left) {
    rules.legal_moves(state.data(), moves);
    rules.game().play(state.data(), random_move(moves, random));
    if (rules.player(state.data()) == chance_player) {
      rules.sample_chance(state.data(), random, listed);
      if (listed.empty() || listed.size() > too_many || rules.player(state.data()) == chance_player) return 0;
      longest = std::max(longest, listed.size());
    }
    if (rules.player(state.data()) == game_over) state = rules.start(random);
  }
  return longest;
}

WorldModel::Shape shape_for(const MuZeroOptions& options, const EnvSource& env) {
  const Rules* game = env.game();
  WorldModel::Shape shape{.seats = env.info().agents,
                          .moves = choice_count(env.info().spec.actions),
                          .latent = options.latent,
                          .bins = options.bins,
                          .rewards = game == nullptr};
  if (shape.rewards) {
    shape.limit = static_cast<float>(options.max_value);
    shape.discount = static_cast<float>(options.gamma);
  }
  const bool dice = game != nullptr && game->game().has_chance();
  if (options.chance == "auto" && dice) shape.outcomes = listed_outcomes(*game);
  shape.learned_codes =
      options.chance == "learned" ? dice || shape.rewards : options.chance == "auto" && dice && shape.outcomes == 0;
  if (shape.learned_codes) shape.outcomes = options.codes;
  return shape;
}

class MuZero final : public Algorithm {
 public:
  void declare(Options& options) override { options_.declare(options); }

  void finalize(const Options& options, const EnvSource& env) override {
    const EnvInfo info = env.info();
    if (info.item_tokens > 0)
      throw InputError(fmt::format("the actions of {} vary in number, which only ppo takes", info.name));
    if (info.spec.actions.choices.size() != 1 || !info.spec.actions.low.empty())
      throw InputError(fmt::format("muzero needs one discrete action, but {} takes {}; ppo takes any", info.name,
                                   describe(info.spec.actions)));
    if (env.game() == nullptr && info.agents > 1)
      throw InputError(
          fmt::format("muzero needs a game or an env of one agent, which {} is not; ppo takes any env", info.name));
    if (options_.search.simulations == 0)
      throw InputError("muzero learns from its search, so search.simulations must be at least 1");
    if (options_.search.rule == "uct")
      throw InputError(
          "muzero knows the legal moves only by its policy, which uct ignores; set search.rule to gumbel or puct");
    if (options_.network.hidden.empty()) throw InputError("muzero needs at least one layer in network.hidden");
    if (options_.batch_norm && options_.minibatch % batch_norm_rows != 0)
      throw InputError(
          fmt::format("network.batch_norm takes its statistics over groups of {} rows, so muzero.minibatch must be a "
                      "multiple of that, not {}",
                      batch_norm_rows, options_.minibatch));
    options_.network.body.finalize(options, info.spec.observation, info.layout);
    if (options_.network.body.has(ListedLayer::Kind::gru))
      throw InputError("muzero searches from one observation, so it takes no GRU; ppo does");
    options_.envs = fitting_env_count(info, options, "muzero.envs", options_.envs);
    networks_ = std::make_unique<MuZeroNetworks>(options_, shape_for(options_, env), info.spec);
    if (networks_->shape.outcomes > 0 && options_.unroll < 2)
      throw InputError("with chance, muzero.unroll must be at least 2: a move, and an outcome");
  }

  void check_initial(const Policy& policy, const std::string& source) const override {
    const bool same_model = policy.model && policy.model->dynamics.spec.same_graph(networks_->dynamics) &&
                            policy.model->shape.limit == networks_->shape.limit;
    check_same_network(policy, same_model ? networks_->first : NetworkSpec(), false, source);
  }

  double bytes(const EnvSource& env, std::size_t threads) const override {
    const auto number = [](std::size_t count) { return static_cast<double>(count); };
    const WorldModel::Shape& shape = networks_->shape;
    const double trees = std::min(number(options_.envs), number(options_.search.batch * threads));
    const double leaf = sizeof(float) * number(2 * shape.step_width() + 2 * shape.moves +
                                               (shape.seats + 1) * shape.bins + networks_->columns.observation.count);
    const double records =
        3 * number(options_.replay + options_.envs) + number(options_.envs) * number(options_.horizon);
    return records * number(StepRecords(env).size()) + number(options_.envs) * env.bytes_per_env() +
           (number(options_.minibatch) + 2 * number(batch_norm_rows * threads)) *
               number(sizeof(float) * padded(networks_->columns.count)) +
           trees * (options_.search.tree_bytes(LearnedModel::state_size(shape), shape.seats, shape.moves) +
                    leaf * number(options_.search.leaves)) +
           native::backend_bytes(networks_->unrolled, options_.shards(), threads);
  }

  double replay_bytes(const EnvSource& env) const override {
    return static_cast<double>(options_.replay * StepRecords(env).size());
  }

  std::optional<Workload> workload(const EnvSource& /*env*/, std::size_t threads) const override {
    return Workload{networks_->dynamics,
                    {"latent", "policy", "value"},
                    options_.search.rows_in_a_batch(options_.envs, threads),
                    networks_->unrolled,
                    options_.minibatch};
  }

  std::pair<std::string, std::size_t> shared_envs() const override { return {"muzero.envs", options_.envs}; }
  bool searches() const override { return true; }
  std::size_t useful_threads() const override { return std::max(options_.envs, options_.shards()); }

  TuningHints tuning_hints() const override {
    return {.memory = "muzero.replay, muzero.minibatch, search.simulations or network.hidden",
            .inference_batch = "muzero.envs",
            .iteration_size = "muzero.horizon",
            .learning_batch = "muzero.minibatch",
            .passes = "muzero.passes",
            .network_size = "network.hidden",
            .parallel_work = "muzero.envs and muzero.minibatch"};
  }

  std::unique_ptr<Learner> start(const LearnerContext& context) const override {
    return std::make_unique<MuZeroLearner>(options_, *networks_, context);
  }

 private:
  MuZeroOptions options_;
  std::unique_ptr<MuZeroNetworks> networks_;
};

}  // namespace

std::unique_ptr<Algorithm> make_muzero() { return std::make_unique<MuZero>(); }

}  // namespace rollick
