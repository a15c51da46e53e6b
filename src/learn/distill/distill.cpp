#include "learn/distill/distill.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/os/system.h"
#include "core/text.h"
#include "learn/distill/shrink.h"
#include "learn/ppo/algorithm.h"
#include "learn/ppo/rollout_learner.h"
#include "learn/supervised/losses.h"

namespace rollick {
namespace {

Normalizer students_normalizer(const PpoOptions& options) {
  const Normalizer& teachers = options.teacher->normalizer;
  return options.network.normalize_observations && teachers.enabled()
             ? teachers
             : fresh_normalizer(options, options.teacher->spaces);
}

/// The student plays, and the teacher labels every state that it comes to.
class Student final : public RolloutLearner {
 public:
  Student(const PpoOptions& options, const LearnerContext& context)
      : RolloutLearner(options, context, nullptr, students_normalizer(options)),
        losses_(network_, env_.spec.actions, columns_.teacher_outputs.first, columns_.mask, options_.value_weight) {}

  void iterate(double progress, Metrics& metrics) override {
    const double learning_rate = options_.learning_rate.at(progress);
    rollouts_->collect();
    for (std::size_t epoch = 0; epoch < options_.epochs; ++epoch) {
      const Zone zone(Activity::learning, "epoch");
      rollouts_->shuffle(shuffler_);
      for (std::size_t i = 0; i < options_.minibatches(); ++i) {
        if (const double rows = shuffler_.moments({i, 1}).count; rows > 0)
          losses_.step(*backend_, shuffler_.minibatch(i), rows, learning_rate);
      }
    }
    const UpdateStats stats = backend_->finish();
    end_iteration();

    const Zone zone(Activity::learning, "metrics");
    const double entities = network_.mean_entities(rollouts_->rows().top(1));
    const double acting = network_.forward_flop(entities) + options_.teacher->network.forward_flop(entities);
    count_arithmetic(static_cast<double>(own_rows()) * acting, stats.rows * network_.training_flop(entities));
    metrics.push_back({"train/learning_rate", learning_rate});
    losses_.report(stats, metrics);
  }

 private:
  SupervisedLosses losses_;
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
    if (options_.action_map != options_.teacher->action_map)
      throw InputError("a student acts in its teacher's units, so leave out network.scale_actions");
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
    return rollout_workload(options_, env, threads);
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
  if (!teacher.role.empty())
    throw InputError(fmt::format("{} is for agents with different roles, which distill does not take", source));
  if (teacher.algorithm != "ppo" && teacher.algorithm != "alphazero")
    throw InputError(fmt::format("{} was trained by {}; distill takes a policy of ppo or alphazero", source,
                                 in_quotes(teacher.algorithm)));
  if (teacher.network.item_tokens() > 0)
    throw InputError(
        fmt::format("{} chooses among actions that its env lists at each step, which distill does not take", source));
}

std::unique_ptr<Algorithm> make_distillation() { return std::make_unique<Distillation>(); }

}  // namespace rollick
