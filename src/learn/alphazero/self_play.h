#pragma once

#include <memory>
#include <string>
#include <vector>

#include "learn/alphazero/options.h"
#include "learn/alphazero/records.h"
#include "learn/collect/collector.h"
#include "learn/collect/self_play_games.h"
#include "search/game_model.h"
#include "search/tree.h"

namespace rollick {

/// Games whose searches share the network's batches. A game moves as soon as its own search ends, which keeps the
/// batches full. Each game has its own generator and tree, so neither threads nor batches change its course.
class alignas(cache_line) AlphaZeroWorker {
 public:
  /// `options` and `rules` outlive it.
  AlphaZeroWorker(const AlphaZeroOptions& options, const Rules& rules, const EnvBatch& batch);

  /// Makes `horizon` moves in each game.
  void play(Model& model);

  /// A game's records.
  struct History {
    std::string running{};
    std::string finished{};  ///< This and the next two are of games that ended in the last `play`.
    std::vector<Episode> results{};
    std::size_t truncated = 0;
    std::size_t moves_left = 0;
  };

  SelfPlayGames games;
  std::vector<History> histories;
  EpisodeLog log;

 private:
  int choose(std::size_t row);
  void move(std::size_t row);
  void record_afterstate(std::size_t row, int move);

  const AlphaZeroOptions& options_;
  const Rules& rules_;
  Records records_;
  std::vector<Tree> trees_;
  Decision decision_;
  GameState afterstate_;
};

/// AlphaZero's games, which go on from one iteration to the next.
class SelfPlay {
 public:
  /// `options`, the game, the threads and `backend` outlive it.
  SelfPlay(const AlphaZeroOptions& options, const LearnerContext& context, const Backend& backend);

  /// Makes `horizon` moves in each game, and adds those that end to `replay`.
  void play(Replay& replay);

  const RecentEpisodes& episodes() const { return collector_.episodes(); }  ///< Returns are the first seat's.
  std::size_t truncated() const { return truncated_; }  ///< Of the games that the last `play` ended.
  SearchCounts counts() const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  struct alignas(cache_line) ThreadModel {
    GameModel model;
  };

  const AlphaZeroOptions& options_;
  Rules rules_;
  Ranks& ranks_;
  Collector<AlphaZeroWorker> collector_;
  std::vector<std::unique_ptr<ThreadModel>> models_;
  std::size_t truncated_ = 0;
};

}  // namespace rollick
