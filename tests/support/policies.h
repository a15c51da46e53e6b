#pragma once

#include <gtest/gtest.h>

#include "policy/policy.h"
#include "rollick/runner.h"
#include "support/bodies.h"

namespace rollick {

/// Random weights and a normaliser, over choices in two parts or over a box.
inline Policy random_policy(const NetworkOptions& options, Random& random, std::size_t more_observed = 1) {
  const std::vector<std::size_t>& shape = options.body.shape;
  const std::size_t observed = std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()) +
                               options.body.shape_start + more_observed;
  const EnvSpec spaces{
      {Field::real("x", std::vector(observed, -1.0F), std::vector(observed, 1.0F))},
      random.below(2) == 0 ? ActionSpace::multi_discrete({7, 2}) : ActionSpace::box({-0.1F, -9}, {0.1F, 9})};
  Sample sample{actor_critic(options, spaces)};
  sample.draw_parameters(random);
  return {.network = sample.spec,
          .parameters = sample.parameters,
          .normalizer = Normalizer(std::vector<Moments>(shape.size() == 2 ? 0 : observed, {10, 0.2, 3}), 1.5F),
          .spaces = spaces,
          .algorithm = "ppo",
          .masked = !spaces.actions.choices.empty()};
}

inline Runner runner_of(const std::string& file, int threads = 1) {
  return Runner::from_bytes(std::as_bytes(std::span(file)), {threads});
}

/// The arrays of one call.
struct ActRequest {
  ActRequest(const Runner& runner, Random& random)
      : observation(runner.observation_size()),
        action(runner.action_size()),
        mask(runner.mask_size()),
        state(runner.state_size()) {
    for (float& value : observation) value = static_cast<float>(random.uniform(-1, 1));
    for (std::size_t i = 0; i < mask.size(); ++i)
      mask[i] = i == 0 || i + 1 == mask.size() || random.below(2) == 0 ? 1 : 0;
  }

  template <typename Server>
  void send_to(const Server& server) {
    server.act(observation, action, mask, state);
  }

  std::vector<float> observation;
  std::vector<float> action;
  std::vector<std::uint8_t> mask;
  std::vector<float> state;
};

}  // namespace rollick
