#pragma once

#include "core/options.h"
#include "learn/replay/trainer.h"
#include "nn/actor_critic.h"
#include "search/options.h"

namespace rollick {

struct AlphaZeroOptions : ReplayOptions {
  std::size_t games = 256;
  std::size_t horizon = 16;
  std::size_t opening = 0;
  std::size_t sampled_moves = 0;
  double random_moves = 0;
  double lambda = 0.8;
  bool symmetries = true;
  double score_share = 0;
  std::vector<std::string> playing_search{};
  SearchOptions search{};
  NetworkOptions network{.hidden = {128, 128}, .activation = "relu", .shared = true};

  void declare(Options& options);

  /// The search, with the changes of `playing_search`. Throws InputError for a bad one.
  SearchOptions search_for_playing() const;
};

}  // namespace rollick
