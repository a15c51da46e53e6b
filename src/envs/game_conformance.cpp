#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/bytes.h"
#include "core/hash.h"
#include "core/os/system.h"
#include "core/text.h"
#include "envs/conformance.h"
#include "games/notation.h"

namespace rollick {
namespace {

/// What went wrong, or nothing.
using Fault = std::string;

constexpr std::size_t guard_size = 1024;
constexpr float guard_value = 12345;

constexpr const char* observations_rule = "observations are finite, and stay within their size";
constexpr const char* symmetry_rule = "a symmetry keeps the mover, the moves and the result";
constexpr const char* information_rule = "states that the mover cannot tell apart play out alike";

class GameSuite {
 public:
  /// A quick suite makes a tenth of the moves, and lets errors through. It leaves `score` and `observer` alone, since a
  /// game may have helpers of its own by those names, which only an option puts to use.
  GameSuite(const Rules& rules, bool is_quick)
      : rules_(rules),
        game_(rules.game()),
        is_quick_(is_quick),
        wanted_((game_.one_thread() ? 2000U : 20'000U) / (is_quick ? 10 : 1)) {}

  std::vector<Check> run() {
    using Verdict = Check::Verdict;
    const auto check = [this](const char* rule, Fault (GameSuite::*find)(), Verdict otherwise = Verdict::failed) {
      const Fault fault = is_quick_ ? (this->*find)() : "";
      const bool passed = add_check(
          checks_, rule, [&] { return is_quick_ ? fault : (this->*find)(); }, otherwise);
      if (passed && !skipped_because_.empty())
        checks_.back() = {rule, Verdict::skipped, std::exchange(skipped_because_, {})};
      return passed;
    };
    if (!check("random games end, with valid players, moves, chances and returns", &GameSuite::play)) return checks_;
    if (!check(observations_rule, &GameSuite::observe)) return checks_;
    is_repeatable_ = check("a state and a generator decide all that follows", &GameSuite::replay);
    check("each move has one word of its own as its name", &GameSuite::names);
    if (!is_quick_) check("positions can be drawn", &GameSuite::boards);
    if (!is_quick_ && rules_.traits().has_score) check("a better result has no worse a score", &GameSuite::scores);
    check(symmetry_rule, &GameSuite::symmetry);
    check(information_rule, &GameSuite::hidden_information, Verdict::doubtful);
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
      ends_.push_back(state);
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
      std::vector<GameState> states{turn.before, turn.before};
      game_.play(states[1].data(), turn.move);
      if (is_quick_ || !rules_.traits().has_observer || rules_.player(states[1].data()) != chance_player)
        states.pop_back();
      for (const GameState& state : states) {
        rules_.observer(state.data());
        rules_.observe(state.data(), numbers.data());
        for (std::size_t i = 0; i < numbers.size(); ++i) {
          if (i >= size && numbers[i] != guard_value) return fmt::format("observe wrote more than {} numbers", size);
          if (!std::isfinite(numbers[i])) return fmt::format("observation[{}] is {}", i, numbers[i]);
        }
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

  Fault boards() {
    bool has_board = false;
    for (const Turn& turn : turns_) has_board |= !game_.board(turn.after.data()).empty();
    if (!has_board) skipped_because_ = "the game has no board";
    return {};
  }

  Fault scores() {
    const Rules scored = rules_.with_score(1);
    std::vector<float> returns(rules_.players());
    std::vector<float> margins(rules_.players());
    for (const GameState& end : ends_) {
      rules_.returns(end.data(), returns);
      scored.returns(end.data(), margins);
      const auto [worst, best] = std::ranges::minmax_element(returns);
      const float lead = margins[static_cast<std::size_t>(best - returns.begin())] -
                         margins[static_cast<std::size_t>(worst - returns.begin())];
      if (*best > *worst && lead < -1e-5F) return "the winner of a game has a lower score than its loser";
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
    bool has_image = false;
    for (const Turn& turn : turns_) {
      GameState image = turn.before;
      std::iota(images.begin(), images.end(), 0);
      game_.symmetry(image.data(), images, random);
      if (image == turn.before && std::ranges::is_sorted(images) && std::ranges::adjacent_find(images) == images.end())
        continue;
      has_image = true;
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
    if (!has_image) skipped_because_ = "the game has none";
    return {};
  }

  /// Whether the same moves and draws take two states to other movers, legal moves or returns.
  bool play_out_differently(GameState one, GameState other, Random random) const {
    for (std::size_t length = 0; !game_.truncated(one.data()) && !game_.truncated(other.data());
         rules_.check_length(++length)) {
      const int mover = rules_.player(one.data());
      const std::vector<int> legal = sorted_moves(rules_, one.data());
      if (mover != rules_.player(other.data()) || legal != sorted_moves(rules_, other.data())) return true;
      if (mover == game_over) return visible_state(one) != visible_state(other);
      const int move = random_move(legal, random);
      Random same = random;
      one = next(one, move, random);
      other = next(other, move, same);
    }
    return false;
  }

  Fault hidden_information() {
    if (rules_.traits().hidden_information) skipped_because_ = "the game declares hidden information";
    if (!is_repeatable_) skipped_because_ = "that needs a game that repeats itself";
    if (!skipped_because_.empty()) return {};
    std::map<std::uint64_t, const Turn*> last_seen;
    std::size_t pairs = 0;
    for (const Turn& turn : turns_) {
      const Turn* other = std::exchange(last_seen[hash_of(bytes_of(visible_state(turn.before)))], &turn);
      if (other == nullptr || other->before == turn.before) continue;
      if (play_out_differently(turn.before, other->before, Random(pairs)))
        return fmt::format(
            "hidden information: player {} has the same observation in two states that end differently after the same "
            "moves. A search would read what the player cannot see, so declare hidden_information and train with ppo; "
            "or put what is missing into the observation",
            rules_.player(turn.before.data()) + 1);
      if (++pairs > wanted_ / 5) break;
    }
    return {};
  }

  const Rules& rules_;
  const detail::ErasedGame& game_;
  bool is_quick_;
  bool is_repeatable_ = false;
  std::string skipped_because_;  ///< A check sets this if it does not apply.
  std::size_t wanted_;
  std::vector<Turn> turns_;
  std::vector<GameState> ends_;
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> check_conformance(const Rules& rules) { return GameSuite(rules, false).run(); }

bool hides_information(const Rules& rules, const std::vector<Check>& checks) {
  const auto found = std::ranges::find(checks, information_rule, &Check::rule);
  return rules.traits().hidden_information || (found != checks.end() && found->verdict == Check::Verdict::doubtful);
}

void check_before_training(const Rules& rules, GameUse use) {
  for (const auto& [rule, verdict, detail] : GameSuite(rules, true).run()) {
    if (verdict == Check::Verdict::doubtful && use.searches_states)
      notice(fmt::format("{} seems to have {}", rules.name(), detail));
    if (verdict != Check::Verdict::failed) continue;
    const std::string problem = fmt::format("{} fails the check that {}: {}", rules.name(), rule, detail);
    if (rule == symmetry_rule && use.learns_symmetries)
      throw InputError(problem + "; mend it, or set alphazero.symmetries=false");
    if (rule == observations_rule) throw InputError(problem);
    notice(problem);
  }
}

}  // namespace rollick
