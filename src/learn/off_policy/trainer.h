#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "learn/off_policy/objective.h"
#include "learn/replay/priorities.h"
#include "learn/replay/transition_replay.h"

namespace rollick {

/// Of the replay of a run that steps this env.
inline TransitionReplay::Sizes replay_sizes(const OffPolicyOptions& options, const EnvInfo& env) {
  return {options.replay, options.envs * env.agents * (options.n_step + 1)};
}

/// Keeps transitions as the env gave them, and minimises an Objective on them. It normalises them as it draws them.
class TransitionTrainer {
 public:
  /// The options and the objective outlive it.
  TransitionTrainer(const OffPolicyOptions& options, const Objective& objective, const LearnerContext& context,
                    const TransitionReplay::Sizes& sizes);

  void add(std::span<const float> transitions);
  std::size_t count() const { return replay_.count(); }

  /// Some episodes of logged steps, as transitions.
  std::vector<float> transitions_of(const LoggedSteps& data, Range steps) const;

  /// Makes updates until there have been `total`, and brings every `inference` up to date.
  void train_until(std::int64_t total, double progress);
  std::int64_t updates() const { return trainer_.updates(); }

  /// Appends the means of the objective's terms since the last call.
  void report(double progress, Metrics& metrics);

  /// Turns a transition into the objective's input, without its noise.
  void prepare_input(float* transition) const;

  const Backend& backend() const { return trainer_.backend(); }
  const Normalizer& normalizer() const { return normalizer_; }
  const TransitionColumns& columns() const { return columns_; }
  double arithmetic() const { return trainer_.arithmetic(); }
  Policy policy() const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  void update(double progress);
  void write_row(std::size_t row, Random& random, float* input, double importance_exponent);
  void drop(Range numbers);
  void collect_sums();
  void reprioritize();
  void refresh_reward_scale();

  const OffPolicyOptions& options_;
  const Objective& objective_;
  EnvSpec spaces_;
  TransitionColumns columns_;
  TransitionReplay replay_;
  bool has_told_of_frames_ = false;
  std::optional<Priorities> priorities_;
  Normalizer normalizer_;
  Moments rewards_;
  float reward_scale_ = 1;
  ReplayTrainer trainer_;
  std::int64_t actor_updates_ = 0;

  std::vector<Loss> losses_;
  std::size_t critic_terms_ = 0;
  std::array<double, 2> row_flop_{};  ///< Of an update without the actor, and with it.
  std::vector<GroupStep> steps_;
  std::vector<std::size_t> drawn_;  ///< The slot of each row of the minibatch.
  std::unique_ptr<Inference> errors_;
  Matrix drawn_errors_;
  std::vector<double> sums_;             ///< Of each term, since the last report.
  std::array<double, 2> summed_rows_{};  ///< Of the critics' terms, and of the actor's.
};

}  // namespace rollick
