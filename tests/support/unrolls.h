#pragma once

#include "learn/muzero/networks.h"
#include "support/matrices.h"

namespace rollick {

inline const std::vector<std::string> unroll_variants{"plain", "layer_norm", "batch_norm", "codes", "held"};

inline MuZeroNetworks small_networks(const std::string& variant) {
  MuZeroOptions options;
  options.minibatch = batch_norm_rows;
  options.unroll = 3;
  options.network = {
      .hidden = {9}, .layer_norm = variant == "layer_norm", .residual_blocks = variant == "plain" ? 1U : 0U};
  options.batch_norm = variant == "batch_norm";
  if (variant == "held") options.latent_weight = options.observation_weight = 0.7;
  const WorldModel::Shape shape{.seats = 2,
                                .moves = 3,
                                .outcomes = 4,
                                .learned_codes = variant == "codes",
                                .latent = 7,
                                .bins = 5,
                                .rewards = true};
  return {options, shape, {{Field::real("x", {-1, -1, -1}, {1, 1, 1})}, ActionSpace::discrete(3)}};
}

inline void fill_unrolls(const MuZeroNetworks& networks, Matrix& rows, Random& random) {
  fill_uniform(rows, random, 0, 1);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    std::fill_n(rows[row] + networks.columns.mask.first, networks.columns.mask.count, 1.0F);
    rows[row][networks.columns.mask.first + row % 3] = rows[row][networks.columns.stages[0].policy.first + row % 3] = 0;
    for (const UnrollColumns::Stage& stage : std::span(networks.columns.stages).subspan(1)) {
      rows[row][stage.event] = static_cast<float>(random.below(static_cast<int>(networks.shape.events())));
      if (networks.shape.learned_codes) rows[row][stage.has_transition] = static_cast<float>(random.below(2));
      rows[row][stage.has_observation] = static_cast<float>(random.below(2));
      if (random.below(3) == 0) std::fill_n(rows[row] + stage.policy.first, stage.policy.count, 0.0F);
    }
  }
  for (std::size_t row = 0; row < rows.rows(); ++row) rows[row][networks.columns.stages[0].has_observation] = 1;
}

}  // namespace rollick
