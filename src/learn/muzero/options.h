#pragma once

#include "learn/replay/trainer.h"
#include "nn/actor_critic.h"
#include "search/options.h"

namespace rollick {

struct MuZeroOptions : ReplayOptions {
  std::size_t envs = 128;
  std::size_t horizon = 8;
  double random_moves = 0;
  double reanalyze = 0;
  std::size_t unroll = 5;
  std::size_t return_steps = 10;
  double gamma = 0.997;
  double lambda = 1;

  double commitment_weight = 0.01;
  double latent_weight = 0;
  double observation_weight = 0;
  SearchOptions search{.simulations = 16};

  NetworkOptions network{.hidden = {128}, .activation = "relu"};  ///< Only its body and trunk count.
  bool batch_norm = false;
  bool linear_dynamics = false;
  std::size_t latent = 64;
  std::size_t bins = 51;
  double max_value = 300;
  std::string chance = "auto";
  std::size_t codes = 16;

  void declare(Options& options);
  Trunk trunk() const;
};

}  // namespace rollick
