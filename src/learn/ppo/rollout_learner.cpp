#include "learn/ppo/rollout_learner.h"

#include <cmath>

#include "nn/optimizer_state.h"
#include "nn/split_backend.h"
#include "policy/warm_start.h"

namespace rollick {
namespace {

std::vector<float> starting_parameters(const PpoOptions& options, const NetworkSpec& network,
                                       const LearnerContext& context, const Policy* initial) {
  if (initial != nullptr && initial->network.same_graph(network)) return initial->parameters;
  std::vector<float> values = context.fresh_parameters(network);
  for (const Parameter& parameter : network.parameters()) {
    // network.initial_std is in the env's units.
    if (parameter.name != "log_std.bias" || !options.network.initial_std) continue;
    float* log_std = &values[parameter.offset];
    for (const float scale : options.action_map.scale) *log_std++ -= std::log(scale);
  }
  Network started{network, std::move(values)};
  if (initial != nullptr) take_actor(*initial, started);
  return std::move(started.parameters);
}

}  // namespace

RolloutLearner::RolloutLearner(const PpoOptions& options, const LearnerContext& context, const Policy* initial,
                               Normalizer normalizer)
    : options_(options),
      env_(context.env.info()),
      columns_(options_.columns_for(env_)),
      network_(options_.network_for(env_)),
      collective_(context.threads, context.ranks),
      backend_(make_split_backend(
          *context.devices.learning, *context.devices.acting,
          {network_, starting_parameters(options_, network_, context, initial), context.threads, collective_})),
      rollouts_(make_rollout_buffer(options_, context, *backend_, collective_, std::move(normalizer))),
      shuffler_(options_, context, collective_) {}

void RolloutLearner::end_iteration() {
  backend_->publish();
  rollouts_->update_normalizer();
  steps_ += static_cast<std::int64_t>(rollouts_->actions_taken());
}

void RolloutLearner::count_arithmetic(double acting, double learning) {
  learning /= static_cast<double>(collective_.ranks().count());
  arithmetic_ += acting + learning;
  add_to_counter(counters::inference_flop, acting);
  add_to_counter(counters::learning_flop, learning);
}

Policy RolloutLearner::policy() const {
  std::optional<ValueUnits> units = options_.teacher ? options_.teacher->value_units : rollouts_->value_units();
  if (steps_ == 0 || options_.value_weight == 0) units.reset();
  return {.network = network_,
          .parameters = backend_->parameters(),
          .normalizer = rollouts_->normalizer(),
          .spaces = env_.spec,
          .action_map = options_.action_map,
          .algorithm = options_.teacher ? options_.teacher->algorithm : "",
          .steps = steps_,
          .value_units = units};
}

void RolloutLearner::save(Archive& archive) const {
  put_optimizer(archive, backend_->state());
  rollouts_->save(archive);
  shuffler_.save(archive);
  archive.put_value(options_.table() + ".steps", steps_);
}

void RolloutLearner::load(const Archive& archive) {
  backend_->restore(get_optimizer(archive, network_.parameter_count()));
  rollouts_->load(archive);
  shuffler_.load(archive);
  steps_ = archive.value<std::int64_t>(options_.table() + ".steps");
}

}  // namespace rollick
