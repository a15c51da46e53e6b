#include "learn/supervised/losses.h"

#include "core/work_limit.h"
#include "policy/actor.h"

namespace rollick {

SupervisedLosses::SupervisedLosses(const NetworkSpec& network, const ActionSpace& actions, std::size_t first_target,
                                   Range mask, double value_weight)
    : policy_losses_(Actor::outputs_for(actions).size()), value_weight_(value_weight) {
  std::vector<std::string> names = Actor::outputs_for(actions);
  if (value_weight > 0) names.emplace_back("value");
  Range target{first_target, 0};
  for (const std::size_t layer : network.output_layers(names)) {
    target = {target.end(), network.layers[layer].width};
    losses_.push_back({.kind = Loss::Kind::value, .outputs = {layer}, .target = target, .old = target.first});
  }
  if (actions.kind == ActionSpace::Kind::box) return;
  losses_[0].kind = Loss::Kind::cross_entropy;
  losses_[0].mask = mask;
  losses_[0].choices = actions.choices;
}

void SupervisedLosses::step(Backend& backend, Minibatch minibatch, double rows, double learning_rate) {
  for (std::size_t i = 0; i < losses_.size(); ++i)
    losses_[i].settings.weight = static_cast<float>((i < policy_losses_ ? 1 : value_weight_) / rows);
  stop_if_asked();
  backend.add_gradient(minibatch, losses_);
  backend.step({.learning_rate = learning_rate, .epsilon = 1e-6, .max_gradient_norm = 1}, 0);
}

void SupervisedLosses::report(const UpdateStats& stats, Metrics& metrics) const {
  if (stats.rows == 0) return;
  double loss = stats.sums[0].loss;
  for (std::size_t i = 1; i + 1 < policy_losses_; ++i) loss += stats.sums[i].loss;  // A mixed action's means.
  metrics.push_back({"train/policy_loss", loss / stats.rows});
  if (losses_.size() > policy_losses_) metrics.push_back({"train/value_loss", stats.sums.back().loss / stats.rows});
}

}  // namespace rollick
