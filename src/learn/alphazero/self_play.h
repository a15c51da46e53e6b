#pragma once

#include <memory>
#include <vector>

#include "learn/alphazero/options.h"
#include "learn/alphazero/records.h"
#include "learn/learner.h"
#include "search/game_model.h"
#include "search/tree.h"

namespace rollick {

/// Games that go on from one iteration to the next. Each has its own generator and tree, so neither threads nor batches
/// change them.
class SelfPlay {
 public:
  /// `options`, the game, the threads and `backend` outlive it.
  SelfPlay(const AlphaZeroOptions& options, const LearnerContext& context, const Backend& backend);

  /// Makes `horizon` moves in each game, and adds those that end to `replay`.
  void play(Replay& replay);

  const RecentEpisodes& episodes() const { return episodes_; }  ///< From the first seat.
  std::size_t truncated() const { return truncated_; }          ///< Of the games that the last `play` ended.
  SearchCounts counts() const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  struct alignas(cache_line) Table {
    Random random;
    GameState state{};
    std::string history{};  ///< Records of the game so far.
    std::size_t moves_left = 0;
    std::string finished{};  ///< This and the rest: since `play` began.
    std::vector<Episode> results{};
    std::size_t truncated = 0;
  };

  /// One thread's.
  struct alignas(cache_line) Lane {
    GameModel model;
    Decision decision{};
  };

  void play_group(Range games, Lane& lane);
  void begin(Table& table) const;
  int choose(Table& table, const Decision& decision) const;
  void move(Table& table, const Decision& decision) const;

  const AlphaZeroOptions& options_;
  const Rules& rules_;
  ThreadPool& threads_;
  Ranks& ranks_;
  Range own_;  ///< This rank's games.
  Records records_;
  std::vector<Table> tables_;
  std::vector<Tree> trees_;
  std::size_t groups_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  RecentEpisodes episodes_;
  std::size_t truncated_ = 0;
  double games_ = 0;
};

}  // namespace rollick
