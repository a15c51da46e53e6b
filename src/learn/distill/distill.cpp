#include "learn/distill/distill.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/os/system.h"
#include "core/text.h"
#include "learn/distill/shrink.h"
#include "learn/ppo/algorithm.h"
#include "learn/ppo/rollout_buffer.h"
#include "learn/ppo/shuffler.h"
#include "nn/split_backend.h"

namespace rollick {
namespace {

Normalizer students_normalizer(const PpoOptions& options) {
  const Normalizer& teachers = options.teacher->normalizer;
  return options.network.normalize_observations && teachers.enabled()
             ? teachers
             : fresh_normalizer(options, options.teacher->spaces);
}

class Student final : public Learner {
 public:
  Student(PpoOptions options, const LearnerContext& context)
      : options_(std::move(options)),
        env_(context.env.info()),
        columns_(options_.columns_for(env_)),
        network_(options_.network_for(env_)),
        collective_(context.threads, context.ranks),
        backend_(
            make_split_backend(*context.devices.learning, *context.devices.acting,
                               {network_, initial_parameters(network_, context.seed), context.threads, collective_})),
        collector_(options_, context, *backend_, collective_, students_normalizer(options_)),
        shuffler_(options_, context, collective_) {
    std::vector<std::string> names = Actor::outputs_for(env_.spec.actions);
    policy_losses_ = names.size();
    if (options_.value_weight > 0) names.emplace_back("value");
    Range target{columns_.taught.first, 0};
    for (const std::size_t layer : network_.output_layers(names)) {
      target = {target.end(), network_.layers[layer].width};
      losses_.push_back({.kind = Loss::Kind::value, .outputs = {layer}, .target = target, .old = target.first});
    }
    if (env_.spec.actions.kind == ActionSpace::Kind::box) return;
    losses_[0].kind = Loss::Kind::cross_entropy;
    losses_[0].mask = columns_.mask;
    losses_[0].choices = env_.spec.actions.choices;
  }

  void iterate(double progress, Metrics& metrics) override {
    const AdamSettings adam{
        .learning_rate = options_.learning_rate.at(progress), .epsilon = 1e-6, .max_gradient_norm = 1};
    const Dataset rollout = collector_.collect();
    backend_->set_dataset(rollout);
    for (std::size_t epoch = 0; epoch < options_.epochs; ++epoch) {
      const Zone zone(Activity::learning, "epoch");
      shuffler_.shuffle(rollout, collector_.lengths(), columns_.log_probability);
      for (std::size_t i = 0; i < options_.minibatches(); ++i) {
        const double rows = shuffler_.moments({i, 1}).count;
        if (rows == 0) continue;
        for (std::size_t k = 0; k < losses_.size(); ++k)
          losses_[k].settings.weight = static_cast<float>((k < policy_losses_ ? 1 : options_.value_weight) / rows);
        backend_->add_gradient(shuffler_.minibatch(i), losses_);
        backend_->step(adam, 0);
      }
    }
    const UpdateStats stats = backend_->finish();
    backend_->publish();
    collector_.update_normalizer();
    steps_ += static_cast<std::int64_t>(collector_.actions_taken());

    const Zone zone(Activity::learning, "metrics");
    const NetworkSpec& teacher = options_.teacher->network;
    const double entities = network_.mean_entities(rollout.top(1));
    const double acting =
        static_cast<double>(rollout.rows) * (network_.forward_flop(entities) + teacher.forward_flop(entities));
    const double learning =
        stats.rows * network_.training_flop(entities) / static_cast<double>(collective_.ranks().count());
    arithmetic_ += acting + learning;
    add_to_counter(counters::inference_flop, acting);
    add_to_counter(counters::learning_flop, learning);
    metrics.push_back({"train/learning_rate", adam.learning_rate});
    if (stats.rows == 0) return;
    metrics.push_back({"train/policy_loss", stats.sums[0].loss / stats.rows});
    if (losses_.size() > policy_losses_) metrics.push_back({"train/value_loss", stats.sums.back().loss / stats.rows});
  }

  std::int64_t steps() const override { return steps_; }
  EpisodeSummary episodes() const override { return collector_.episodes().summary(); }
  double arithmetic() const override { return arithmetic_; }
  std::size_t parameter_count() const override { return network_.parameter_count(); }

  Policy policy() const override {
    return {.network = network_,
            .parameters = backend_->parameters(),
            .normalizer = collector_.normalizer(),
            .spaces = env_.spec,
            .algorithm = options_.teacher->algorithm,
            .steps = steps_};
  }

  void save(Archive& archive) const override {
    put_optimizer(archive, backend_->state());
    collector_.save(archive);
    shuffler_.save(archive);
    archive.put_value("distill.steps", steps_);
  }

  void load(const Archive& archive) override {
    backend_->restore(get_optimizer(archive, network_.parameter_count()));
    collector_.load(archive);
    shuffler_.load(archive);
    steps_ = archive.value<std::int64_t>("distill.steps");
  }

 private:
  PpoOptions options_;
  EnvInfo env_;
  RolloutColumns columns_;
  NetworkSpec network_;
  Collective collective_;
  std::unique_ptr<Backend> backend_;
  Collector collector_;
  Shuffler shuffler_;
  std::vector<Loss> losses_;
  std::size_t policy_losses_ = 0;  ///< They come first.
  std::int64_t steps_ = 0;
  double arithmetic_ = 0;
};

class Distillation final : public Algorithm {
 public:
  void declare(Options& options) override {
    options_.declare_sizes(options);
    options.add("distill.size", size_, {1e-6, 1},
                "The student's share of the teacher's parameters, unless you set the network's widths.");
    options.add(
        "distill.value_weight", value_weight_, {0, 1e6},
        "The weight of the values' squared error. Unset: 1 in a game, whose search needs them, and otherwise 0.");
    options_.network.declare(options);
  }

  bool has_teacher() const override { return true; }

  void take_teacher(const Policy& teacher, const std::string& source) override {
    check_teacher(teacher, source);
    options_.teacher = std::make_shared<Policy>(teacher);
  }

  void finalize(const Options& options, const EnvSource& env) override {
    if (!options_.teacher) throw InputError("distillation needs a teacher: use 'rollick distill RUN'");
    options_.value_weight = value_weight_.value_or(env.game() != nullptr ? 1 : 0);
    options_.finalize(options, env.info());
    if (env.game() != nullptr && options_.state_size > 0)
      throw InputError("in a game all see everything, so its network takes no GRU");
    constexpr std::array widths{"network.hidden", "network.heads", "network.width", "network.layers"};
    const auto whole = static_cast<double>(options_.teacher->network.parameter_count());
    if (std::any_of(widths.begin(), widths.end(), [&](const char* name) { return options.set_by_user(name); })) {
      const double share = static_cast<double>(options_.network_for(env.info()).parameter_count()) / whole;
      if (share > (options.set_by_user("distill.size") ? size_ : 0.99))
        notice(
            fmt::format("the network's widths are set, so distill.size does not apply: the student has {:.0f}% of the "
                        "teacher's parameters",
                        100 * share));
      return;
    }
    const double wanted = size_ * whole;
    shrink(options_, env.info(), wanted);
    const NetworkSpec network = options_.network_for(env.info());
    options_.state_size = network.state_size();
    if (static_cast<double>(network.parameter_count()) > wanted)
      notice(
          fmt::format("with these layers the student cannot have fewer than {} parameters, which is above distill.size",
                      network.parameter_count()));
  }

  void check_initial(const Policy& policy, const std::string& source) const override {
    const std::size_t values = policy.network.layers[policy.network.output("value")].width;
    if (values != (policy.algorithm == "alphazero" ? options_.agents : 1))
      throw InputError(
          fmt::format("{} has values for {} seats, but here there are {}", source, values, options_.agents));
  }

  double bytes(const EnvSource& env, std::size_t threads) const override {
    return rollout_bytes(options_, env, threads) +
           static_cast<double>((2 * threads + 2) * options_.teacher->parameters.size() * sizeof(float));
  }

  std::optional<Workload> workload(const EnvSource& env, std::size_t threads) const override {
    return rollout_workload(options_, env.info(), threads);
  }

  std::pair<std::string, std::size_t> shared_envs() const override { return {"distill.envs", options_.envs}; }
  std::size_t useful_threads() const override { return options_.envs; }

  TuningHints tuning_hints() const override {
    return {.memory = "distill.envs, distill.horizon or network.hidden",
            .inference_batch = "distill.envs",
            .iteration_size = "distill.envs",
            .learning_batch = "distill.minibatch",
            .passes = "distill.epochs",
            .network_size = "distill.size",
            .parallel_work = "distill.envs and distill.minibatch"};
  }

  std::unique_ptr<Learner> start(const LearnerContext& context) const override {
    return std::make_unique<Student>(options_, context);
  }

 private:
  PpoOptions options_{.distilling = true};
  double size_ = 0.25;
  std::optional<double> value_weight_;
};

}  // namespace

void check_teacher(const Policy& teacher, const std::string& source) {
  if (teacher.algorithm != "ppo" && teacher.algorithm != "alphazero")
    throw InputError(fmt::format("{} was trained by {}; distill takes a policy of ppo or alphazero", source,
                                 in_quotes(teacher.algorithm)));
  if (teacher.network.item_tokens() > 0)
    throw InputError(
        fmt::format("{} chooses among actions that its env lists at each step, which distill does not take", source));
}

std::unique_ptr<Algorithm> make_distillation() { return std::make_unique<Distillation>(); }

}  // namespace rollick
