#pragma once

#include <sstream>

#include "learn/off_policy/algorithm.h"
#include "support/bodies.h"

namespace rollick {

/// An env that has only spaces.
inline EnvSource env_with(const ActionSpace& actions, bool has_masks) {
  struct Spaces final : BatchedEnv {
    EnvInfo info() const override { return given; }
    std::size_t state_size() const override { return 0; }
    std::unique_ptr<VecEnv> make(EnvInfo /*info*/, const EnvBatch& /*batch*/) const override { return nullptr; }
    EnvInfo given;
  };
  const auto spaces = std::make_shared<Spaces>();
  spaces->given = {{}, {{Field::real("x", {-1, -1, -1}, {1, 1, 1})}, actions}, has_masks};
  EnvSource env({"spaces", make_fixed_builder({.batched = spaces})});
  env.finalize();
  return env;
}

/// An algorithm's objective with small networks, on random transitions. Its target copies differ from their networks.
struct ObjectiveSample : Sample {
  ObjectiveSample(std::unique_ptr<Algorithm> (*make)(), const ActionSpace& actions, const std::string& settings,
                  std::size_t rows = 70)
      : env(env_with(actions, !actions.choices.empty())), columns(env.info()) {
    const std::unique_ptr<Algorithm> algorithm = make();
    Options options;
    algorithm->declare(options);
    std::istringstream words("network.hidden=[7] network.activation=tanh " + settings);
    for (std::string word; words >> word;) options.set(parse_assignment(word), Origin::user);
    algorithm->finalize(options, env);
    objective = dynamic_cast<OffPolicyAlgorithm&>(*algorithm).objective();
    spec = objective.network;
    Random random(5);
    draw_parameters(random);
    for (const Objective::Term& term : objective.terms)
      losses.push_back({.kind = Loss::Kind::node, .outputs = {term.layer}, .settings = {term.is_loss ? 1.0F : 0.0F}});
    dataset = random_matrix(rows, spec.layers[0].width, random);
    for (std::size_t row = 0; row < rows; ++row) draw_transition(actions, dataset[row], random);
  }

  void draw_transition(const ActionSpace& actions, float* row, Random& random) const {
    row[columns.discount] = random.below(3) == 0 ? 0 : 0.9F;
    row[columns.reward] *= 3;
    row[columns.count] = static_cast<float>(random.uniform(0.5, 2));
    std::size_t first = 0;
    for (std::size_t part = 0; part < actions.choices.size(); ++part) {
      const int chosen = random.below(actions.choices[part]);
      row[columns.action.first + part] = static_cast<float>(chosen);
      for (int choice = 0; choice < actions.choices[part]; ++choice, ++first) {
        for (const Range mask : {columns.mask, columns.next_mask})
          row[mask.first + first] = choice == chosen || random.below(2) == 0 ? 1 : 0;
      }
    }
  }

  EnvSource env;
  TransitionColumns columns;
  Objective objective;
};

inline const ActionSpace two_reals = ActionSpace::box({-2, 0}, {2, 10});

}  // namespace rollick
