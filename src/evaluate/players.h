#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/thread_pool.h"
#include "search/game_model.h"
#include "search/planner.h"
#include "search/tree.h"

namespace rollick {

/// A way to choose moves, from which each thread makes a Player.
struct Strategy {
  enum class Kind { random, greedy, search };

  Kind kind = Kind::random;
  SearchOptions search{};
  std::function<std::unique_ptr<Evaluator>()> make_evaluator{};  ///< With no evaluator, a search plays random games.
  bool one_thread = false;
  std::shared_ptr<const Policy> planning{};  ///< In place of an evaluator: a policy whose model is searched.

  bool is_deterministic() const { return make_evaluator || planning; }
};

/// The search for playing to win, as opposed to exploring. A policy with a model keeps to the rule that it learnt with.
SearchOptions playing_search(std::size_t simulations, const Policy* policy = nullptr);

/// How many trees of this search to run side by side, for about `turns` searches at a time. Throws InputError if one
/// would not fit in memory.
std::size_t trees_for(const SearchOptions& search, std::size_t turns, std::size_t state_size, std::size_t players,
                      std::size_t moves);

/// Writes what a planner needs to know of a position.
void write_search_input(const Rules& rules, const void* state, Planner::SearchInput& input);

/// `random`, `greedy` or `mcts:N`; nothing for any other text. Throws InputError for a bad N.
std::optional<Strategy> fixed_strategy(const std::string& text);

/// Throws InputError, starting with `source`, unless the policy fits the game.
Strategy policy_strategy(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                         const SearchOptions& search);

/// A position in which a player is to move, and the answer.
struct Turn {
  const GameState* state;
  Random* random;
  Decision decision{};
};

/// Chooses moves on one thread. An answer depends only on its own turn.
class Player {
 public:
  /// `decide` will get about `turns` turns at a time. With `one_game`, they come from one game, so a search may reuse
  /// its subtree. Throws InputError if a tree would not fit in memory.
  Player(Rules rules, Strategy strategy, std::size_t turns, bool one_game = false);
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  void decide(std::span<Turn> turns);
  SearchCounts counts() const { return model_ ? model_->counts : (planner_ ? planner_->counts() : SearchCounts()); }

 private:
  void decide_without_search(Turn& turn);

  Rules rules_;
  Strategy strategy_;
  std::optional<GameModel> model_;
  std::vector<Tree> trees_;
  std::optional<Planner> planner_;
};

/// The same for many turns, shared among threads.
SearchCounts decide_all(const Rules& rules, const Strategy& strategy, std::span<Turn> turns, ThreadPool& threads);

}  // namespace rollick
