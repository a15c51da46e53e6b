// Each algorithm's graph against its paper's formulas, written out in double precision.

#include "support/objectives.h"

#include <gtest/gtest.h>

#include <functional>
#include <numbers>

namespace rollick {
namespace {

using Doubles = std::vector<double>;

/// Networks of one hidden tanh layer, read from the parameters by name.
struct PlainNetworks {
  const std::vector<Parameter>& all;
  Doubles values;

  const Parameter& named(const std::string& name) const { return *std::ranges::find(all, name, &Parameter::name); }

  Doubles dense(const std::string& name, const Doubles& input) const {
    const Parameter& weight = named(name + ".weight");
    const double* bias = &values[named(name + ".bias").offset];
    Doubles out(bias, bias + weight.columns);
    for (std::size_t i = 0; i < input.size(); ++i) {
      for (std::size_t k = 0; k < out.size(); ++k) out[k] += input[i] * values[weight.offset + i * out.size() + k];
    }
    return out;
  }

  Doubles run(const std::string& trunk, const std::string& head, const Doubles& input) const {
    Doubles hidden = dense(trunk + ".0", input);
    for (double& each : hidden) each = std::tanh(each);
    return dense(head, hidden);
  }

  double q(const std::string& name, Doubles state, const Doubles& action) const {
    state.insert(state.end(), action.begin(), action.end());
    return run(name, name + ".q", state)[0];
  }

  double smaller_q(const std::string& prefix, const Doubles& state, const Doubles& action) const {
    return std::min(q(prefix + "critic1", state, action), q(prefix + "critic2", state, action));
  }
};

struct PlainTransition {
  Doubles state, action, mask, next, next_mask, noise;
  double reward, discount, weight;
};

/// The sum of the losses for one transition. Only what reads `live` has a gradient.
using Formula = std::function<double(const PlainNetworks& live, const PlainNetworks& fixed, const PlainTransition&)>;

void expect_formula(const ObjectiveSample& sample, const Formula& formula) {
  const std::vector<Parameter> all = sample.spec.parameters();
  const PlainNetworks fixed{all, {sample.parameters.begin(), sample.parameters.end()}};
  const auto total = [&](const PlainNetworks& live) {
    double sum = 0;
    const TransitionColumns& at = sample.columns;
    for (std::size_t index = 0; index < sample.dataset.rows(); ++index) {
      const float* row = sample.dataset[index];
      const auto part = [row](Range range) { return Doubles(row + range.first, row + range.end()); };
      sum += formula(live, fixed,
                     {part(at.observation), part(at.action), part(at.mask), part(at.next_observation),
                      part(at.next_mask), part({at.count + 1, sample.dataset.columns() - at.count - 1}), row[at.reward],
                      row[at.discount], row[at.count]});
    }
    return sum;
  };
  const SampleTrainer trainer(sample, native_device(), 1, 100);
  trainer.add_gradient();
  const UpdateStats stats = trainer->finish();
  double loss = 0;
  for (std::size_t i = 0; i < sample.losses.size(); ++i) loss += sample.losses[i].settings.weight * stats.sums[i].loss;
  EXPECT_NEAR(loss, total(fixed), 1e-4 * (1 + std::abs(loss)));
  const std::vector<float> gradient = trainer->take_gradient();
  for (const Parameter& parameter : all) {
    for (std::size_t i = parameter.offset; i < parameter.range().end(); i += 3) {
      PlainNetworks above = fixed;
      PlainNetworks below = fixed;
      above.values[i] += 1e-6;
      below.values[i] -= 1e-6;
      const double expected = (total(above) - total(below)) / 2e-6;
      ASSERT_NEAR(gradient[i], expected, 2e-3 * (1 + std::abs(expected))) << parameter.name;
    }
  }
}

double squared(double x) { return x * x; }

double critics_error(const PlainNetworks& live, const PlainTransition& step, const Doubles& action, double target) {
  return (squared(live.q("critic1", step.state, action) - target) +
          squared(live.q("critic2", step.state, action) - target)) /
         2;
}

std::pair<Doubles, double> squashed_sample(const PlainNetworks& networks, const Doubles& state, const double* noise) {
  Doubles action = networks.run("actor", "policy", state);
  const Doubles log_std = networks.run("actor", "log_std", state);
  double log_probability = 0;
  for (std::size_t i = 0; i < action.size(); ++i) {
    const double deviation = std::exp(std::min(log_std[i], 2.0));
    action[i] = std::tanh(action[i] + deviation * noise[i]);
    log_probability += std::log(std::exp(-squared(noise[i]) / 2) / deviation / std::sqrt(2 * std::numbers::pi) /
                                (1 - squared(action[i])));
  }
  return {action, log_probability};
}

// The formula has the traps in it: the end of a task drops the entropy's term, the actor takes the smaller critic, no
// bound of the env enters a probability, the temperature's loss is in its logarithm, and targets read only their
// copies.
TEST(Objectives, SacIsThePapers) {
  expect_formula({make_sac, two_reals, ""}, [](const auto& live, const auto& fixed, const PlainTransition& step) {
    const std::size_t temperature = fixed.named("log_temperature.bias").offset;
    const double alpha = std::exp(fixed.values[temperature]);
    const auto [next_action, next_log] = squashed_sample(fixed, step.next, &step.noise[2]);
    const double target =
        step.reward + step.discount * (fixed.smaller_q("target.", step.next, next_action) - alpha * next_log);
    const auto [action, log] = squashed_sample(live, step.state, step.noise.data());
    return critics_error(live, step, step.action, target) + alpha * log - fixed.smaller_q("", step.state, action) -
           live.values[temperature] * (squashed_sample(fixed, step.state, step.noise.data()).second - 2);
  });
}

TEST(Objectives, Td3IsThePapersAndPrioritiesWeighOnlyItsCritics) {
  expect_formula({make_td3, two_reals, "td3.target_noise=0.9 td3.priority_exponent=0.5"},
                 [](const auto& live, const auto& fixed, const PlainTransition& step) {
                   Doubles next = fixed.run("target.actor", "target.policy", step.next);
                   Doubles action = live.run("actor", "policy", step.state);
                   for (std::size_t i = 0; i < 2; ++i) {
                     next[i] = std::clamp(std::tanh(next[i]) + std::clamp(0.9 * step.noise[i], -0.5, 0.5), -1.0, 1.0);
                     action[i] = std::tanh(action[i]);
                   }
                   const double target = step.reward + step.discount * fixed.smaller_q("target.", step.next, next);
                   return step.weight * critics_error(live, step, step.action, target) -
                          fixed.q("critic1", step.state, action);
                 });
}

TEST(Objectives, DqnIsThePapersWithAndWithoutDoubleTargetsAndDuelling) {
  for (const bool both : {false, true}) {
    const auto values = [both](const PlainNetworks& networks, const std::string& prefix, const Doubles& state) {
      Doubles q = networks.run(prefix + "actor", prefix + "policy", state);
      const double shift =
          both ? networks.run(prefix + "actor", prefix + "value", state)[0] - std::reduce(q.begin(), q.end()) / 4 : 0;
      for (double& each : q) each += shift;
      return q;
    };
    expect_formula({make_dqn, ActionSpace::discrete(4), fmt::format("dqn.double_q={0} dqn.duelling={0}", both)},
                   [&](const auto& live, const auto& fixed, const PlainTransition& step) {
                     Doubles ranking = values(fixed, both ? "" : "target.", step.next);
                     for (std::size_t i = 0; i < 4; ++i) ranking[i] = step.next_mask[i] != 0 ? ranking[i] : -1e9;
                     const auto best = static_cast<std::size_t>(std::ranges::max_element(ranking) - ranking.begin());
                     const double error =
                         std::abs(values(live, "", step.state)[static_cast<std::size_t>(step.action[0])] - step.reward -
                                  step.discount * values(fixed, "target.", step.next)[best]);
                     return error < 1 ? squared(error) / 2 : error - 0.5;
                   });
  }
}

const ActionSpace mixed_actions = ActionSpace::mixed({3, 2}, {0}, {5});

double imitation_error(const PlainNetworks& live, const PlainTransition& step) {
  const Doubles logits = live.run("actor", "policy", step.state);
  double error = squared(std::tanh(live.run("actor", "mean", step.state)[0]) - step.action[2]);
  for (const auto& [part, choices] : {std::pair{0U, Range{0, 3}}, {1U, Range{3, 2}}}) {
    double odds = 0;
    for (std::size_t i = choices.first; i < choices.end(); ++i) odds += step.mask[i] * std::exp(logits[i]);
    error -= std::log(std::exp(logits[choices.first + static_cast<std::size_t>(step.action[part])]) / odds);
  }
  return error;
}

TEST(Objectives, CloningFitsChoicesAndRealsTogether) {
  expect_formula({make_clone, mixed_actions, ""}, [](const auto& live, const auto&, const PlainTransition& step) {
    return imitation_error(live, step);
  });
}

TEST(Objectives, IqlIsThePapers) {
  expect_formula({make_iql, mixed_actions, ""}, [](const auto& live, const auto& fixed, const PlainTransition& step) {
    Doubles action{0, 0, 0, 0, 0, step.action[2]};
    action[static_cast<std::size_t>(step.action[0])] = action[3 + static_cast<std::size_t>(step.action[1])] = 1;
    const auto value = [](const PlainNetworks& networks, const Doubles& state) {
      return networks.run("baseline", "value", state)[0];
    };
    const double q = fixed.smaller_q("target.", step.state, action);
    const double gap = q - value(live, step.state);
    return critics_error(live, step, action, step.reward + step.discount * value(fixed, step.next)) +
           (gap > 0 ? 0.7 : 0.3) * squared(gap) +
           std::min(100.0, std::exp(3 * (q - value(fixed, step.state)))) * imitation_error(live, step);
  });
}

TEST(Objectives, EachGroupHasItsOwnAdamAndItsTargetFollowsIt) {
  const ObjectiveSample sample(make_td3, two_reals, "td3.critic_layer_norm=true");
  const Objective::Group& critics = sample.objective.groups[1];
  const std::vector<float> gradient = SampleTrainer(sample, native_device(), 1, 40).gradient();
  const SampleTrainer trainer(sample, native_device(), 2, 40);
  trainer.add_gradient();
  trainer->step_groups(std::vector<GroupStep>{{critics.parameters, {.learning_rate = 0.1}, 1, critics.target, 0.25F}});
  std::vector<float> expected = sample.parameters;
  for (std::size_t i = 0; i < critics.parameters.count; ++i) {
    const float own = gradient[critics.parameters.first + i];
    const float moved = expected[critics.parameters.first + i] -= 0.1F * own / (std::abs(own) + 1e-8F);
    expected[critics.target + i] = std::lerp(expected[critics.target + i], moved, 0.25F);
  }
  EXPECT_TRUE(all_close(as_row(trainer->parameters()), as_row(expected), 1e-5));
}

}  // namespace
}  // namespace rollick
