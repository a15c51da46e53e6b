#pragma once

#include <concepts>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "rollick/random.h"

namespace rollick {

/// What `player` gives where no player is to move.
inline constexpr int chance_player = -1;
inline constexpr int game_over = -2;

struct GameSpec {
  int players = 2;
  int moves = 0;  ///< A move is one of 0 to this - 1.
  int observation_size = 0;
  /// Text that changes when the rules do, such as their parameters. A run does not resume in another.
  std::string identity{};
  std::vector<int> shape{};  ///< As in EnvSpec.
};

/// One outcome of a chance event.
struct Chance {
  int outcome = 0;
  float probability = 0;
};

/// A game in which players take turns and all see everything. The object is an immutable configuration that all threads
/// share. All that changes lives in `State`, which is copied and saved byte for byte, so it holds no pointer.
///
///     GameSpec spec() const;
///     State start() const;
///     int player(const State&) const;         // From 0, or chance_player, or game_over. One may move twice running.
///     void legal_moves(const State&, std::vector<int>& moves) const;    // Appends one or more.
///     void play(State&, int move) const;
///     void returns(const State&, std::span<float> each_player) const;   // At the end: from -1, a loss, to 1, a win.
///     void observe(const State&, std::span<float> observation) const;   // From the mover's side. It starts all zero.
///
/// A game with chance either lists the outcomes or, where they are too many, draws one. It may have both, and draw
/// wherever it lists none.
///
///     void chances(const State&, std::vector<Chance>& outcomes) const;
///     void resolve(State&, int outcome) const;
///     void sample(State&, Random&) const;
///
/// The rest is optional.
///
///     std::string move_name(int move) const;              // One word. By default, its number.
///     std::string board(const State&) const;              // For people.
///     std::optional<State> parse(std::string_view) const; // Nothing if it is a list of moves. Throws InputError.
///     float heuristic(const State&, int player) const;    // `greedy` makes the move after which its own is largest.
///     bool truncated(const State&) const;                 // The game is over only because it went on too long.
///     void symmetry(State&, std::span<int> moves, Random&) const;
///     float score(const State&, int player) const;        // At the end: by how much it won or lost, from -1 to 1.
///     int observer(const State&) const;                   // Where chance is to move: whose side `observe` shows.
///     static constexpr bool hidden_information = true;    // A mover does not see all, so no search may play it.
///
/// With `observer`, `observe` must also work where chance is to move. A network can then learn the values of those
/// afterstates, which hold no luck.
///
/// `symmetry` turns the state into a random one that is as good, such as its mirror image. `moves[m]` starts as m, and
/// becomes the move that does there what m did.
template <typename G>
concept Game = std::is_trivially_copyable_v<typename G::State> &&
    requires(const G game, typename G::State state, const typename G::State seen, std::vector<int> moves,
             std::span<float> numbers) {
  { game.spec() } -> std::same_as<GameSpec>;
  { game.start() } -> std::same_as<typename G::State>;
  { game.player(seen) } -> std::convertible_to<int>;
  game.legal_moves(seen, moves);
  game.play(state, 0);
  game.returns(seen, numbers);
  game.observe(seen, numbers);
};

}  // namespace rollick
