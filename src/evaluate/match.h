#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "evaluate/players.h"
#include "games/game_record.h"

namespace rollick {

struct MatchPlan {
  std::size_t games = 100;
  std::uint64_t seed = 0;
  /// Random moves with which each game starts. Unset: 2 where nothing else would tell the games apart, and otherwise
  /// none.
  std::optional<std::size_t> opening{};
  /// Called between moves, from any thread, with the games that have ended.
  std::function<void(std::size_t)> watch{};
  bool keeps_records = false;
};

struct Estimate {
  double value;
  double low;  ///< This and the next bound its 95% interval.
  double high;
};

/// From the first player's side. It wins a game if its return is the highest, and draws if it ties for the highest.
struct MatchResult {
  struct Played {
    float own_return;
    std::size_t length;
  };

  /// The games in which the first player had one seat.
  struct Seat {
    std::size_t wins = 0;
    std::size_t draws = 0;
    std::size_t losses = 0;
    double total_return = 0;

    std::size_t games() const { return wins + draws + losses; }
  };

  struct Forfeit {
    std::size_t game;
    std::size_t side;  ///< 0 for the first player.
    std::string reason;
  };

  std::vector<Played> games{};
  std::size_t wins = 0;
  std::size_t draws = 0;
  std::size_t losses = 0;
  std::size_t truncated = 0;
  std::size_t opening = 0;
  std::size_t seats = 2;

  /// The rest is only for games of turns.
  std::vector<Seat> by_seat{};
  std::array<double, 2> mean_returns{};  ///< The second player's is the mean of its seats'.
  std::vector<Forfeit> forfeits{};
  std::vector<GameRecord> records{};  ///< If the plan keeps them. They name no players.

  /// A draw counts a half. The interval is Wilson's, which draws make cautious.
  Estimate score() const;

  /// The Elo lead over the other player. A score of 0 or 1 is taken as half a game short of that.
  Estimate elo() const;
};

/// The first player takes each seat in turn, against the same opening and chance, and the second takes the others.
/// A player that forfeits a game loses it. Threads do not change the result, unless a player has a time limit.
MatchResult play_match(const Rules& rules, const Strategy& first, const Strategy& second, const MatchPlan& plan,
                       ThreadPool& threads);

/// A notice for each distinct reason.
void notice_forfeits(const MatchResult& match, const std::array<std::string, 2>& players);

/// The text of a match's records.
std::string records_text(const Rules& rules, const MatchResult& match, const std::array<std::string, 2>& players);

}  // namespace rollick
