#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/text.h"
#include "envs/conformance.h"
#include "games/notation.h"

namespace rollick {
namespace {

/// What went wrong, or nothing.
using Fault = std::string;

constexpr std::size_t guard_size = 1024;
constexpr float guard_value = 12345;

class GameSuite {
 public:
  explicit GameSuite(const Rules& rules)
      : rules_(rules), game_(rules.game()), wanted_(game_.one_thread() ? 2000 : 20'000) {}

  std::vector<Check> run() {
    const auto check = [this](const char* rule, Fault (GameSuite::*find)()) {
      return add_check(checks_, rule, [&] { return (this->*find)(); });
    };
    if (!check("random games end, with valid players, moves, chances and returns", &GameSuite::play)) return checks_;
    if (!check("observations are finite, and stay within their size", &GameSuite::observe)) return checks_;
    check("a state and a generator decide all that follows", &GameSuite::replay);
    check("each move has one word of its own as its name", &GameSuite::names);
    check("a symmetry keeps the mover, the moves and the result", &GameSuite::symmetry);
    return checks_;
  }

 private:
  struct Turn {
    GameState before;
    std::vector<int> legal;
    int move;
    Random random;
    GameState after;  ///< After chance has moved too.
  };

  Fault play() {
    Random random;
    std::vector<float> returns(rules_.players() + guard_size, guard_value);
    while (turns_.size() < wanted_ && turns_.size() * rules_.state_size() < 100'000'000) {
      GameState state = rules_.start(random);
      for (std::size_t length = 0; rules_.player(state.data()) != game_over; rules_.check_length(++length)) {
        Turn turn{state, sorted_moves(rules_, state.data()), 0, random, {}};
        if (const auto twice = std::adjacent_find(turn.legal.begin(), turn.legal.end()); twice != turn.legal.end())
          return fmt::format("legal_moves gave {} twice", *twice);
        turn.move = random_move(turn.legal, random);
        turn.random = random;
        turn.after = state = next(state, turn.move, random);
        if (turns_.size() < wanted_) turns_.push_back(std::move(turn));
      }
      rules_.returns(state.data(), {returns.data(), rules_.players()});
      if (returns[rules_.players()] != guard_value) return "returns wrote more than one for each player";
    }
    return {};
  }

  GameState next(GameState state, int move, Random& random) const {
    game_.play(state.data(), move);
    rules_.advance_to_decision(state.data(), random);
    return state;
  }

  Fault observe() {
    const std::size_t size = rules_.observation_size();
    std::vector<float> numbers(size + guard_size, guard_value);
    for (const Turn& turn : turns_) {
      rules_.observe(turn.before.data(), numbers.data());
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (i >= size && numbers[i] != guard_value) return fmt::format("observe wrote more than {} numbers", size);
        if (!std::isfinite(numbers[i])) return fmt::format("observation[{}] is {}", i, numbers[i]);
      }
    }
    return {};
  }

  /// All that the engine can see of a state. Its bytes would include padding.
  std::vector<float> visible_state(const GameState& state) const {
    const int mover = rules_.player(state.data());
    std::vector<float> seen(mover == game_over ? rules_.players() : rules_.observation_size());
    mover == game_over ? rules_.returns(state.data(), seen) : rules_.observe(state.data(), seen.data());
    std::replace_if(
        seen.begin(), seen.end(), [](float value) { return std::isnan(value); }, 0.0F);
    for (const int move : sorted_moves(rules_, state.data())) seen.push_back(static_cast<float>(move));
    seen.push_back(static_cast<float>(mover));
    return seen;
  }

  Fault replay() {
    for (std::size_t left = turns_.size(); left-- > 0;) {
      Turn turn = turns_[left];
      if (sorted_moves(rules_, turn.before.data()) != turn.legal ||
          visible_state(next(turn.before, turn.move, turn.random)) != visible_state(turn.after))
        return "a move did something else the second time; keep all that changes in the state, and leave chance to its "
               "own player";
    }
    return {};
  }

  Fault names() {
    for (const Turn& turn : turns_) {
      std::map<std::string, int> seen;
      for (const int move : turn.legal) {
        const std::string name = game_.move_name(move);
        if (name.empty() || name.find_first_of(" \t\n,") != std::string::npos || name[0] == '@' || name[0] == '#')
          return fmt::format("move {} is {}; a name has no space or comma, and starts with neither '@' nor '#'", move,
                             in_quotes(name));
        if (const auto [other, fresh] = seen.emplace(name, move); !fresh)
          return fmt::format("moves {} and {} are both {}", other->second, move, in_quotes(name));
      }
    }
    return {};
  }

  Fault symmetry() {
    Random random;
    std::vector<int> images(rules_.moves());
    for (const Turn& turn : turns_) {
      GameState image = turn.before;
      std::iota(images.begin(), images.end(), 0);
      game_.symmetry(image.data(), images, random);
      if (rules_.player(image.data()) != rules_.player(turn.before.data())) return "it changed the mover";
      std::vector<int> mapped = turn.legal;
      for (int& move : mapped) move = images[static_cast<std::size_t>(move)];
      std::sort(mapped.begin(), mapped.end());
      if (mapped != sorted_moves(rules_, image.data()))
        return "the images of the legal moves are not the image's legal moves";
      GameState original = turn.before;
      game_.play(original.data(), turn.move);
      game_.play(image.data(), images[static_cast<std::size_t>(turn.move)]);
      const int mover = rules_.player(original.data());
      if (mover != rules_.player(image.data()) ||
          (mover == game_over && visible_state(original) != visible_state(image)) ||
          sorted_moves(rules_, original.data()).size() != sorted_moves(rules_, image.data()).size())
        return fmt::format("the move {} and its image have different results", game_.move_name(turn.move));
    }
    return {};
  }

  const Rules& rules_;
  const detail::ErasedGame& game_;
  std::size_t wanted_;
  std::vector<Turn> turns_;
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> check_conformance(const Rules& rules) { return GameSuite(rules).run(); }

}  // namespace rollick
