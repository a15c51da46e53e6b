#include "learn/ppo/ppo.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/work_limit.h"
#include "core/zones.h"
#include "learn/ppo/diagnosis.h"
#include "policy/actor.h"

namespace rollick {
namespace {

/// Sums over the rows that have been through the losses.
struct Totals {
  double rows = 0;
  LossSums policy;
  LossSums value;

  Totals& operator+=(const Totals& other) {
    rows += other.rows;
    policy += other.policy;
    value += other.value;
    return *this;
  }
};

class PpoLearner final : public RolloutLearner {
 public:
  PpoLearner(const PpoOptions& options, const LearnerContext& context)
      : RolloutLearner(options, context, context.initial,
                       context.initial != nullptr ? context.initial->normalizer
                                                  : fresh_normalizer(options, context.env.info().spec)),
        seed_(context.seed) {
    policy_loss() = {.kind = env_.item_tokens > 0 ? Loss::Kind::item_policy : Loss::Kind::policy,
                     .target = columns_.action,
                     .old = columns_.log_probability,
                     .advantage = columns_.advantage,
                     .mask = columns_.mask,
                     .choices = env_.spec.actions.choices};
    for (const std::string& name : Actor::outputs_for(env_.spec.actions))
      policy_loss().outputs.push_back(network_.output(name));
    value_loss() = {.kind = Loss::Kind::value,
                    .outputs = {network_.output("value")},
                    .target = {columns_.value_target, 1},
                    .old = columns_.value,
                    .settings = {.clip = static_cast<float>(options_.value_clip)}};
    if (continuous()) log_std_ = backend_->inference({"log_std"});
  }

  void iterate(double progress, Metrics& metrics) override {
    const AdamSettings adam{.learning_rate = learning_rate_.value_or(options_.learning_rate.at(progress)),
                            .epsilon = options_.adam_epsilon,
                            .max_gradient_norm = options_.max_gradient_norm};
    const double clip = options_.clip.at(progress);
    policy_loss().settings.clip = static_cast<float>(clip);
    policy_loss().settings.entropy_bonus = static_cast<float>(options_.entropy_bonus.at(progress));

    options_.pool.share > 0 ? collect_with_pool(metrics) : rollouts_->collect();
    Totals all;
    Totals last_epoch;
    bool diverged = false;
    const bool may_halt = options_.target_kl > 0;
    for (std::size_t epoch = 0; epoch < options_.epochs && !diverged; ++epoch, ++epochs_) {
      const Zone zone(Activity::learning, "epoch");
      if (epoch == 0 || may_halt) rollouts_->shuffle(shuffler_);
      for (std::size_t first = 0; first < options_.minibatches() && !backend_->is_halted();
           first += options_.accumulation) {
        if (accumulate({first, std::min(options_.accumulation, options_.minibatches() - first)}))
          backend_->step(adam, 1.5 * options_.target_kl);
      }
      if (epoch + 1 < options_.epochs && !may_halt) rollouts_->shuffle(shuffler_);  // While a GPU is still at work.
      UpdateStats stats = backend_->finish();
      stats.sums.resize(losses_.size());
      all += last_epoch = {stats.rows, stats.sums[0], stats.sums[1]};
      diverged = stats.halted;
    }
    end_iteration();

    const Zone zone(Activity::learning, "metrics");
    if (const auto items = env_.item_tokens > 0 || has_entities_ ? rollouts_->mean_items(network_) : std::nullopt) {
      forward_flop_ = network_.forward_flop(*items);
      training_flop_ = network_.training_flop(*items);
    }
    count_arithmetic(static_cast<double>(own_rows()) * forward_flop_, all.rows * training_flop_);
    if (all.rows == 0 && !env_.role.empty()) return;  // No agent of this role acted.
    metrics.insert(metrics.end(), {{"train/learning_rate", adam.learning_rate},
                                   {"train/clip_range", clip},
                                   {"train/approx_kl", last_epoch.policy.kl / last_epoch.rows}});
    report(all, metrics);
  }

  std::vector<std::string> diagnose() const override { return diagnosis_.findings(); }

  SuccessCounts success_counts() const override { return rollouts_->success_counts(); }

  void enter_stage(const Stage& stage) override {
    learning_rate_ = stage.learning_rate;
    rollouts_->enter_stage(stage);
  }

  void save(Archive& archive) const override {
    RolloutLearner::save(archive);
    if (options_.pool.share > 0) pool_.save(archive);
    archive.put_value("ppo.epochs", epochs_);
  }

  void load(const Archive& archive) override {
    RolloutLearner::load(archive);
    if (options_.pool.share > 0) pool_.load(archive, network_.parameter_count(), env_.spec.observation);
    epochs_ = archive.value<std::int64_t>("ppo.epochs");
  }

 private:
  bool continuous() const { return !env_.spec.actions.low.empty(); }
  Loss& policy_loss() { return losses_[0]; }
  Loss& value_loss() { return losses_[1]; }

  void collect_with_pool(Metrics& metrics) {
    if (pool_.is_due(steps())) pool_.add(backend_->parameters(), rollouts_->normalizer(), steps());
    rollouts_->set_opponent(pool_.draw(seed_, steps()), pool_.rating());
    rollouts_->collect();
    const PoolGames games = rollouts_->pool_games();
    pool_.rate(games);
    metrics.insert(metrics.end(),
                   {{"selfplay/rating", pool_.rating()}, {"selfplay/pool", static_cast<double>(pool_.size())}});
    if (games.count > 0) metrics.push_back({"selfplay/score", games.score / games.count});
  }

  /// Leaves the backend holding the gradient of the mean loss over these minibatches. False if they have no rows.
  bool accumulate(Range minibatches) {
    const Moments advantages = shuffler_.moments(minibatches);
    if (advantages.count == 0) return false;
    kernels::LossSettings& settings = policy_loss().settings;
    const bool normalize = options_.normalize_advantages && advantages.count > 1;
    settings.advantage_mean = normalize ? static_cast<float>(advantages.mean) : 0;
    // Centred returns have a size of 1. Advantages far below that are the critic's noise, which must not be blown up.
    const double least_spread = options_.normalize_rewards && options_.center_rewards ? 0.1 : 0;
    settings.advantage_scale = 1;
    if (normalize) {
      const double spread = std::sqrt(advantages.squares / (advantages.count - 1));
      settings.advantage_scale = static_cast<float>(1 / (std::max(spread, least_spread) + 1e-8));
    }
    settings.weight = steps() < options_.critic_warmup ? 0 : static_cast<float>(1 / advantages.count);
    value_loss().settings.weight = static_cast<float>(options_.value_weight / advantages.count);

    for (std::size_t i = minibatches.first; i < minibatches.end(); ++i) {
      stop_if_asked();
      backend_->add_gradient(shuffler_.minibatch(i), losses_);
    }
    return true;
  }

  void report(const Totals& all, Metrics& metrics) {
    const double loss = all.policy.loss - policy_loss().settings.entropy_bonus * all.policy.entropy +
                        options_.value_weight * all.value.loss;
    metrics.insert(metrics.end(), {{"train/clip_fraction", all.policy.clipped / all.rows},
                                   {"train/entropy_loss", -all.policy.entropy / all.rows},
                                   {"train/policy_gradient_loss", all.policy.loss / all.rows},
                                   {"train/value_loss", all.value.loss / all.rows},
                                   {"train/loss", loss / all.rows},
                                   {"train/n_updates", static_cast<double>(epochs_)}});
    if (options_.value_clip > 0) metrics.push_back({"train/clip_range_vf", options_.value_clip});
    // An advantage is the target less the value: what the critic left unexplained.
    const double spread = rollouts_->target_moments().squares;
    const double explained = spread > 0 ? 1 - shuffler_.moments({0, options_.minibatches()}).squares / spread : 0;
    if (spread > 0) metrics.push_back({"train/explained_variance", explained});
    diagnosis_.add_iteration(all.policy.entropy / all.rows, explained);
    if (!continuous()) return;
    std::vector<float> log_std(env_.spec.actions.low.size());
    log_std_->run(any_input_, {log_std.data(), log_std.size(), 1, 1});
    Moments deviations;
    const std::vector<float>& scale = options_.action_map.scale;
    for (std::size_t i = 0; i < log_std.size(); ++i)
      deviations.add(std::exp(log_std[i]) * (scale.empty() ? 1 : scale[i]));
    metrics.push_back({"train/std", deviations.mean});
  }

  bool has_entities_ = options_.network.body_for(env_.spec).reads_entities();
  double forward_flop_ = network_.forward_flop();
  double training_flop_ = network_.training_flop();
  std::uint64_t seed_;
  Pool pool_{options_.pool};
  Diagnosis diagnosis_{options_, env_, *rollouts_};
  std::array<Loss, 2> losses_;
  std::unique_ptr<Inference> log_std_;
  Matrix any_input_{1, columns_.input.count};  ///< The deviations do not depend on it.
  std::int64_t epochs_ = 0;
  std::optional<double> learning_rate_;  ///< Of the curriculum's stage.
};

}  // namespace

std::unique_ptr<RolloutLearner> make_ppo_learner(const PpoOptions& options, const LearnerContext& context) {
  return std::make_unique<PpoLearner>(options, context);
}

}  // namespace rollick
