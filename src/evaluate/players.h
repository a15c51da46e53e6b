#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/thread_pool.h"
#include "games/recorded_game.h"
#include "search/game_model.h"
#include "search/planner.h"
#include "search/tree.h"

namespace rollick {

/// A position in which a player is to move, and the answer.
struct Turn {
  const GameState* state;
  Random* random;
  std::span<const GameEvent> history{};  ///< All that led to it, for a strategy that `needs_history`.
  std::optional<int> only_move{};        ///< A search considers no other.
  Decision decision{};
  std::string forfeit{};  ///< In place of a decision: what an outside player did wrong.
};

/// A player that is not rollick's, such as another program. It serves one thread.
class OutsidePlayer {
 public:
  virtual ~OutsidePlayer() = default;

  /// Returns a legal move, or sets `turn.forfeit`.
  virtual int choose(Turn& turn) = 0;
};

/// A way to choose moves, from which each thread makes a Player.
struct Strategy {
  enum class Kind { random, greedy, search, outside };

  Kind kind = Kind::random;
  SearchOptions search{};
  std::function<std::unique_ptr<Evaluator>()> make_evaluator{};  ///< With no evaluator, a search plays random games.
  bool one_thread = false;
  std::shared_ptr<const Policy> planning{};  ///< In place of an evaluator: a policy whose model is searched.
  std::function<std::unique_ptr<OutsidePlayer>()> make_outside{};
  bool needs_history = false;  ///< It follows one game at a time, from the start.

  bool has_network() const { return make_evaluator || planning; }
  bool searches() const { return kind == Kind::search && search.simulations > 0; }
  bool may_be_deterministic() const { return has_network() || make_outside; }
};

/// The search for playing to win, as opposed to exploring. It is the one that the policy's file names, or else PUCT.
SearchOptions playing_search(std::size_t simulations, const Policy* policy = nullptr);

/// That of `mcts:N`.
SearchOptions rollout_search(std::size_t simulations);

/// How many trees of this search to run side by side, for about `turns` searches at a time. Throws InputError if one
/// would not fit in memory.
std::size_t trees_for(const SearchOptions& search, std::size_t turns, std::size_t state_size, std::size_t players,
                      std::size_t moves);

/// Writes what a planner needs to know of a position.
void write_search_input(const Rules& rules, const void* state, Planner::SearchInput& input);

/// Throws InputError if the game declares hidden information.
void require_searchable(const Rules& rules);

/// `random`, `greedy` or `mcts:N`; nothing for any other text. Throws InputError for a bad N.
std::optional<Strategy> fixed_strategy(const std::string& text);

/// Throws InputError, starting with `source`, unless the policy fits the game.
Strategy policy_strategy(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                         const SearchOptions& search);

/// Chooses moves on one thread. An answer depends only on its own turn.
class Player {
 public:
  /// `decide` will get about `turns` turns at a time. With `one_game`, they come from one game, so a search may reuse
  /// its subtree. A search in a given time is shared by `threads`, if there are any. Throws InputError if a tree would
  /// not fit in memory, or if the game must not be searched.
  Player(Rules rules, Strategy strategy, std::size_t turns, bool one_game = false, ThreadPool* threads = nullptr);
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  void decide(std::span<Turn> turns);
  SearchCounts counts() const;

 private:
  void decide_without_search(Turn& turn);
  void search_rules(std::span<Turn> turns);
  void search_model(std::span<Turn> turns);

  Rules rules_;
  Strategy strategy_;
  ThreadPool alone_{1};
  ThreadPool& threads_;
  std::deque<GameModel> models_;  ///< For each of those threads.
  std::unique_ptr<OutsidePlayer> outside_;
  std::vector<Tree> trees_;
  std::optional<Planner> planner_;
};

/// The same for many turns, shared among threads.
SearchCounts decide_all(const Rules& rules, const Strategy& strategy, std::span<Turn> turns, ThreadPool& threads);

}  // namespace rollick
