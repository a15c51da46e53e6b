#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.h"
#include "rollick/game.h"

namespace rollick {

/// An edge from a node: a move and its logit, or an outcome of chance and its probability.
struct Branch {
  int move;
  float weight;
};

/// A state that a tree has reached, and what the model says of it.
struct Leaf {
  Buffer<char> state;
  int player = 0;                ///< Or chance_player, or game_over.
  std::vector<Branch> branches;  ///< None if the game is over, or if chance must be sampled.
  std::vector<float> values;     ///< For each seat. Under true rules, those of chance are not read.

  /// All this is a learned model's estimate, even the end of the game, so it proves nothing. Only then do the next two
  /// count.
  bool estimated = false;
  float reward = 0;  ///< This and the next are of the step that led here.
  float discount = 1;

  bool is_afterstate = false;  ///< Chance is to move under true rules, and `values` are the network's after all.
  int observer = 0;            ///< The seat from whose side the network sees it.
};

/// What a search has done.
struct SearchCounts {
  double simulations = 0;
  double evaluations = 0;  ///< Rows through the network.
  double batches = 0;
  double batch_room = 0;  ///< The rows that those batches could have held.
  double cache_hits = 0;
  double games = 0;
  double network_seconds = 0;
  double roots = 0;  ///< The evaluations that were by a learned model's first network.

  double batch_fill() const { return evaluations / batch_room; }
  double hit_rate() const { return cache_hits / (cache_hits + evaluations); }

  SearchCounts& operator+=(const SearchCounts& other) {
    simulations += other.simulations;
    evaluations += other.evaluations;
    batches += other.batches;
    batch_room += other.batch_room;
    cache_hits += other.cache_hits;
    games += other.games;
    network_seconds += other.network_seconds;
    roots += other.roots;
    return *this;
  }
};

/// The dynamics and evaluations that a search uses, true or learned. It serves one thread.
class Model {
 public:
  /// How `leaf.state` is to be moved on before it is described.
  struct Step {
    enum class Kind { none, move, outcome, sample };
    Kind kind = Kind::none;
    int number = 0;
  };

  enum class Answer {
    given,   ///< The leaf is filled in.
    cached,  ///< The leaf is filled in, from a cache.
    queued,  ///< The leaf is filled in by `evaluate`, and must stay in place until then.
  };

  virtual ~Model() = default;
  virtual std::size_t state_size() const = 0;
  virtual std::size_t players() const = 0;

  virtual Answer open(Leaf& leaf, Step step, Random& random) = 0;

  /// Fills in all queued leaves, with one call of the network.
  virtual void evaluate() = 0;

  SearchCounts counts;
};

}  // namespace rollick
