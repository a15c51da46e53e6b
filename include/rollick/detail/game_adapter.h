#pragma once

// Not public API: what `register_game` and ROLLICK_GAME need in order to erase a game's type.

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

#include "rollick/error.h"
#include "rollick/game.h"

namespace rollick::detail {

/// It rises with any change to the layout of ErasedGame. Version 2 ended before `traits`, and is still loaded.
/// The hundreds tell C++ standard libraries apart, since a plug-in and rollick pass their types to each other.
#if defined(_LIBCPP_VERSION)
inline constexpr int game_abi = 103;
#elif defined(_MSVC_STL_VERSION)
inline constexpr int game_abi = 203;
#else
inline constexpr int game_abi = 3;
#endif

/// A game that is longer than this is taken to be endless.
inline constexpr int max_game_length = 100'000;

struct Scratch {
  std::vector<int> moves;
  std::vector<Chance> chances;
};

struct GameTraits {
  bool has_score = false;
  bool has_observer = false;
  bool hidden_information = false;
};

/// A Game with its type erased. The defaults are those of the optional functions.
class ErasedGame {
 public:
  virtual ~ErasedGame() = default;
  virtual GameSpec spec() const = 0;
  virtual std::size_t state_size() const = 0;
  virtual bool has_chance() const = 0;
  virtual bool one_thread() const { return false; }  ///< More threads would only wait for each other.

  virtual void start(void* state) const = 0;
  virtual int player(const void* state) const = 0;
  virtual void legal_moves(const void* state, std::vector<int>& moves) const = 0;
  virtual void play(void* state, int move) const = 0;
  virtual void returns(const void* state, std::span<float> each_player) const = 0;
  virtual void observe(const void* state, std::span<float> observation) const = 0;

  virtual void chances(const void* /*state*/, std::vector<Chance>& /*outcomes*/) const {}
  virtual void resolve(void* /*state*/, int /*outcome*/) const { throw Error("the game has chances but no resolve"); }
  virtual void sample(void* /*state*/, Random& /*random*/) const {
    throw Error("chance is to move, but the game lists no chances and has no sample");
  }

  virtual std::string move_name(int move) const { return std::to_string(move); }
  virtual std::string board(const void* /*state*/) const { return {}; }
  virtual bool parse(std::string_view /*text*/, void* /*state*/) const { return false; }
  virtual float heuristic(const void* /*state*/, int /*player*/) const { return 0; }
  virtual bool truncated(const void* /*state*/) const { return false; }
  virtual void symmetry(void* /*state*/, std::span<int> /*moves*/, Random& /*random*/) const {}

  /// Plays to the end at random.
  virtual void play_out(void* state, Random& random, Scratch& scratch) const {
    play_out_as(*this, state, random, scratch);
  }

  virtual GameTraits traits() const { return {}; }
  virtual float score(const void* /*state*/, int /*player*/) const { return 0; }
  virtual int observer(const void* /*state*/) const { return 0; }

  /// Returns the index of the drawn outcome in `outcomes`, which the game has listed.
  template <typename Self>
  static std::size_t draw_chance(const Self& game, void* state, Random& random, const std::vector<Chance>& outcomes) {
    if (outcomes.empty()) {
      game.sample(state, random);
      return 0;
    }
    double left = random.uniform();
    std::size_t drawn = 0;
    for (std::size_t i = 0; i < outcomes.size() && left >= 0; left -= outcomes[i++].probability) {
      if (outcomes[i].probability > 0) drawn = i;
    }
    game.resolve(state, outcomes[drawn].outcome);
    return drawn;
  }

 protected:
  /// With a final `Self`, the rules are inlined.
  template <typename Self>
  static void play_out_as(const Self& game, void* state, Random& random, Scratch& scratch) {
    for (int length = 0; length < max_game_length; ++length) {
      const int mover = game.player(state);
      if (mover == game_over) return;
      if (mover == chance_player) {
        scratch.chances.clear();
        game.chances(state, scratch.chances);
        draw_chance(game, state, random, scratch.chances);
        continue;
      }
      scratch.moves.clear();
      game.legal_moves(state, scratch.moves);
      if (scratch.moves.empty()) throw Error("the game gave no legal move, but has not ended");
      game.play(state, scratch.moves[(random.bits() >> 32) * scratch.moves.size() >> 32]);
    }
    throw Error("the game has not ended after 100,000 moves");
  }
};

template <Game G>
class GameAdapter final : public ErasedGame {
  using State = typename G::State;
  static_assert(alignof(State) <= 64, "a State may ask for an alignment of at most 64 bytes");
  // Each optional function is found by its name alone, so that a wrong signature is an error and not an absence.
  static constexpr bool lists = requires { &G::chances; };
  static constexpr bool samples = requires { &G::sample; };
  static constexpr bool names_moves = requires { &G::move_name; };
  static constexpr bool draws = requires { &G::board; };
  static constexpr bool parses = requires { &G::parse; };
  static constexpr bool judges = requires { &G::heuristic; };
  static constexpr bool truncates = requires { &G::truncated; };
  static constexpr bool symmetric = requires { &G::symmetry; };
  // A game may already have members with these names for purposes of its own, so their signatures count too.
  static constexpr bool scores = requires(const G game, const State state) {
    { game.score(state, 0) } -> std::same_as<float>;
  };
  static constexpr bool observes_chance = requires(const G game, const State state) {
    { game.observer(state) } -> std::same_as<int>;
  };
  static constexpr bool hides = requires { requires G::hidden_information; };

  static State& of(void* state) { return *static_cast<State*>(state); }
  static const State& of(const void* state) { return *static_cast<const State*>(state); }

 public:
  explicit GameAdapter(G game) : game_(std::move(game)) {}

  GameSpec spec() const override { return game_.spec(); }
  std::size_t state_size() const override { return sizeof(State); }
  bool has_chance() const override { return lists || samples; }

  void start(void* state) const override { new (state) State(game_.start()); }
  int player(const void* state) const override { return game_.player(of(state)); }
  void legal_moves(const void* state, std::vector<int>& moves) const override { game_.legal_moves(of(state), moves); }
  void play(void* state, int move) const override { game_.play(of(state), move); }
  void returns(const void* state, std::span<float> out) const override { game_.returns(of(state), out); }
  void observe(const void* state, std::span<float> out) const override { game_.observe(of(state), out); }

  void chances(const void* state, std::vector<Chance>& outcomes) const override {
    if constexpr (lists) return game_.chances(of(state), outcomes);
    ErasedGame::chances(state, outcomes);
  }
  void resolve(void* state, int outcome) const override {
    if constexpr (lists) return game_.resolve(of(state), outcome);
    ErasedGame::resolve(state, outcome);
  }
  void sample(void* state, Random& random) const override {
    if constexpr (samples) return game_.sample(of(state), random);
    ErasedGame::sample(state, random);
  }
  std::string move_name(int move) const override {
    if constexpr (names_moves) return game_.move_name(move);
    return ErasedGame::move_name(move);
  }
  std::string board(const void* state) const override {
    if constexpr (draws) return game_.board(of(state));
    return ErasedGame::board(state);
  }
  bool parse(std::string_view text, void* state) const override {
    if constexpr (parses) {
      if (const std::optional<State> parsed = game_.parse(text)) return new (state) State(*parsed) != nullptr;
    }
    return ErasedGame::parse(text, state);
  }
  float heuristic(const void* state, int seat) const override {
    if constexpr (judges) return game_.heuristic(of(state), seat);
    return ErasedGame::heuristic(state, seat);
  }
  bool truncated(const void* state) const override {
    if constexpr (truncates) return game_.truncated(of(state));
    return ErasedGame::truncated(state);
  }
  void symmetry(void* state, std::span<int> moves, Random& random) const override {
    if constexpr (symmetric) return game_.symmetry(of(state), moves, random);
    ErasedGame::symmetry(state, moves, random);
  }
  void play_out(void* state, Random& random, Scratch& scratch) const override {
    play_out_as(*this, state, random, scratch);
  }
  GameTraits traits() const override { return {scores, observes_chance, hides}; }
  float score(const void* state, int seat) const override {
    if constexpr (scores) return game_.score(of(state), seat);
    return ErasedGame::score(state, seat);
  }
  int observer(const void* state) const override {
    if constexpr (observes_chance) return game_.observer(of(state));
    return ErasedGame::observer(state);
  }

 private:
  G game_;
};

void register_erased_game(const std::string& name, std::shared_ptr<const ErasedGame> game);

}  // namespace rollick::detail
