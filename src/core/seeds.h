#pragma once

#include <cstdint>

#include "rollick/random.h"

namespace rollick {

/// What a generator is for. The numbers decide every result, so they never change.
enum class Purpose : std::uint64_t {
  weights = 1,
  training_envs = 2,
  training_actions = 3,
  shuffling = 4,
  validation_envs = 5,  ///< Evaluation during training, which picks the best policy.
  test_envs = 6,        ///< `rollick eval`.
  evaluation_actions = 7,
  sweep_points = 8,
  game_chance = 9,  ///< In a match, or a position that leaves it open.
  game_players = 10,
  splitting = 11,          ///< Splitting a lone file of triples.
  corruptions = 12,        ///< False candidates in a ranking.
  curriculum_stages = 13,  ///< The seed of the envs after a curriculum's change of stage.
  logged_envs = 14,        ///< `rollick collect`, and a function that is imitated.
  measured_envs = 15,      ///< The random play by which `solve` learns what an env costs.
  ranking_envs = 16,       ///< The episodes by which it ranks its trials.
};

inline Random generator(std::uint64_t seed, std::uint64_t index, Purpose purpose) {
  return Random(seed, index, static_cast<std::uint64_t>(purpose));
}

}  // namespace rollick
