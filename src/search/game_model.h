#pragma once

#include <memory>
#include <vector>

#include "games/rules.h"
#include "search/evaluator.h"
#include "search/model.h"
#include "search/options.h"

namespace rollick {

/// A game's true rules. An evaluator judges its positions or, with none, one random game from each.
class GameModel final : public Model {
 public:
  /// At most `room` leaves are queued at a time.
  GameModel(Rules rules, std::unique_ptr<Evaluator> evaluator, std::size_t room, const SearchOptions& options);

  std::size_t state_size() const override { return rules_.state_size(); }
  std::size_t players() const override { return rules_.players(); }
  Answer open(Leaf& leaf, Step step, Random& random) override;
  void evaluate() override;

  /// Empties the cache. Call it whenever the evaluator's weights have changed.
  void clear_cache() { ++generation_; }

 private:
  void play_out(Leaf& leaf, Random& random);
  Answer look_up(Leaf& leaf);
  void fill(Leaf& leaf, const float* outputs) const;

  Rules rules_;
  std::unique_ptr<Evaluator> evaluator_;
  bool afterstates_;
  bool defers_playouts_;  ///< They wait for `evaluate`, so that threads which share a tree play them at the same time.
  Random playouts_;

  detail::Scratch scratch_;
  GameState played_out_;
  Matrix observations_;
  Matrix outputs_;
  std::vector<Leaf*> queued_;
  std::vector<std::uint64_t> queued_keys_;

  /// A key is a hash of the generation and of all that the evaluator sees. Each key has one slot in the cache.
  std::uint64_t generation_ = 0;
  std::vector<std::uint64_t> keys_;
  Matrix cached_;
};

}  // namespace rollick
