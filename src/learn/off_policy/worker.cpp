#include "learn/off_policy/worker.h"

#include <algorithm>
#include <cmath>

#include "core/spaces.h"
#include "envs/random_actions.h"

namespace rollick {

ExploringWorker::ExploringWorker(const OffPolicyOptions& options, const Objective& objective,
                                 const TransitionTrainer& trainer, const LearnerContext& context, const EnvBatch& batch)
    : TrainingWorker(context.env.make(batch), batch.seed),
      writer(trainer.columns(), rows().count, options.n_step, options.gamma),
      options_(options),
      map_(objective.action_map),
      space_(envs().info().spec.actions),
      actor_(envs().info().spec, trainer.normalizer(), trainer.backend().inference(Actor::outputs_for(space_)),
             rows().count),
      actions_(rows().count, action_size(space_), Matrix::Rows::tight),
      stored_action_(action_size(space_)) {}

std::size_t ExploringWorker::choose(Exploration exploration) {
  const Zone zone(Activity::inference, "act");
  const EnvBuffers& now = buffers();
  const bool is_discrete = space_.low.empty();
  if (exploration.epsilon < 1)
    is_discrete ? actor_.act(now.observations, now.masks, {}) : actor_.predict(now.observations, {});
  std::size_t acting = 0;
  for (std::size_t row = 0; row < rows().count; ++row) {
    if (now.acting[row] == 0) continue;
    const bool at_random = randoms()[row].uniform() < exploration.epsilon;
    is_discrete ? choose_discrete(row, at_random) : choose_reals(row, at_random, exploration.noise);
    writer.begin(row, now.observations[row], stored_action_.data(), now.mask(row));
    ++acting;
  }
  return acting;
}

void ExploringWorker::choose_discrete(std::size_t row, bool at_random) {
  if (at_random) {
    draw_action(space_, buffers().mask(row), randoms()[row], actions_[row]);
  } else {
    actions_[row][0] = actor_.actions()[row][0];
  }
  stored_action_[0] = actions_[row][0];
}

void ExploringWorker::choose_reals(std::size_t row, bool at_random, float noise) {
  Random& random = randoms()[row];
  const std::size_t count = space_.low.size();
  for (std::size_t i = 0; i < count; ++i) {
    float& action = stored_action_[i];
    if (at_random) {
      action = static_cast<float>(random.uniform(-1, 1));
    } else {
      const float mean = actor_.outputs()[i][row];
      const float log_std = std::clamp(actor_.outputs()[count + i][row], least_log_std, most_log_std);
      const auto normal = static_cast<float>(random.normal());
      action = options_.samples ? std::tanh(mean + std::exp(log_std) * normal)
                                : std::clamp(std::tanh(mean) + noise * normal, -1.0F, 1.0F);
    }
    actions_[row][i] = map_.from_unit(space_, i, action);
  }
}

void ExploringWorker::record(Zone& zone) {
  zone.next(Activity::learning, "record");
  for (std::size_t row = 0; row < rows().count; ++row) writer.record(row, buffers());
}

}  // namespace rollick
