#include "evaluate/team_match.h"

#include <algorithm>
#include <atomic>

#include "envs/teams.h"
#include "evaluate/episodes.h"
#include "policy/actor.h"

namespace rollick {
namespace {

struct TeamGame {
  double score = -1;  ///< Until it has ended.
  std::size_t length = 0;
  bool truncated = false;
  std::vector<std::array<double, 2>> counts{};
};

/// Some games side by side, in all of which the first side has one team.
class Ground {
 public:
  Ground(const EnvSource& source, std::array<const Policy*, 2> sides, std::uint64_t seed, Range starts,
         std::size_t team)
      : envs_(source.make({starts, seed, Purpose::test_envs, true})),
        info_(envs_->info()),
        team_(team),
        buffers_(info_, envs_->rows()),
        actions_(envs_->rows(), 1, Matrix::Rows::tight),
        parts_(envs_->rows()),
        games_(starts.count) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (sides[side] != nullptr) actors_[side] = std::make_unique<Actor>(*sides[side], info_.spec, envs_->rows());
    }
    for (std::size_t row = 0; row < envs_->rows(); ++row)
      randoms_.push_back(generator(seed, starts.first * info_.agents + row, Purpose::game_players));
  }

  std::vector<TeamGame> play() {
    envs_->observe(buffers_);
    const auto most_steps = static_cast<std::size_t>(EpisodePlan().max_steps);
    for (std::size_t length = 1, left = games_.size(); left > 0; ++length) {
      choose();
      envs_->step(actions_, buffers_);
      for (std::size_t env = 0; env < games_.size(); ++env) {
        const Range rows{env * info_.agents, info_.agents};
        if (games_[env].score >= 0) continue;
        const bool ended = follow_game(buffers_, rows, std::span(parts_).subspan(rows.first, rows.count));
        if (!ended && length < most_steps) continue;
        games_[env] = ended ? outcome(rows, length) : TeamGame{0.5, length, true};
        --left;
      }
    }
    return games_;
  }

 private:
  std::size_t side_of(std::size_t row) const {
    return row % info_.agents / (info_.agents / info_.teams) == team_ ? 0 : 1;
  }

  void choose() {
    for (const auto& actor : actors_) {
      if (!actor) continue;
      actor->act(buffers_.observations, buffers_.masks, {});
      actor->remember(buffers_.acting);
    }
    for (std::size_t row = 0; row < actions_.rows(); ++row) {
      const auto& actor = actors_[side_of(row)];
      actions_[row][0] = actor ? actor->actions()[row][0] : any_action(row);
    }
  }

  float any_action(std::size_t row) {
    while (true) {
      const int action = randoms_[row].below(info_.spec.actions.choices[0]);
      if (!info_.has_masks || buffers_.masks[row][action] > 0) return static_cast<float>(action);
    }
  }

  TeamGame outcome(Range rows, std::size_t length) const {
    TeamGame game{score_of(std::span(parts_).subspan(rows.first, rows.count), info_.teams, team_), length,
                  buffers_.terminated[rows.first] == 0, std::vector<std::array<double, 2>>(info_.results.size())};
    const std::size_t own = info_.agents / info_.teams;
    for (std::size_t row = rows.first; row < rows.end(); ++row) {
      for (std::size_t i = 0; i < game.counts.size(); ++i)
        game.counts[i][side_of(row)] +=
            buffers_.results[row][i] / static_cast<double>(side_of(row) == 0 ? own : info_.agents - own);
    }
    return game;
  }

  std::unique_ptr<VecEnv> envs_;
  EnvInfo info_;
  std::size_t team_;
  EnvBuffers buffers_;
  Matrix actions_;
  std::array<std::unique_ptr<Actor>, 2> actors_;
  std::vector<Random> randoms_;
  std::vector<GamePart> parts_;
  std::vector<TeamGame> games_;
};

}  // namespace

TeamMatch play_teams(const EnvSource& env, std::array<const Policy*, 2> sides, const MatchPlan& plan,
                     ThreadPool& threads) {
  constexpr std::size_t side_by_side = 8;
  const EnvInfo info = env.info();
  const std::size_t starts = (plan.games + info.teams - 1) / info.teams;
  const std::size_t groups = (starts + side_by_side - 1) / side_by_side;
  std::vector<TeamGame> games(starts * info.teams);
  std::atomic<std::size_t> ended = 0;
  threads.for_each(groups * info.teams, [&](std::size_t task, std::size_t) {
    const Range own = Range{0, starts}.part(task / info.teams, groups);
    const std::vector<TeamGame> played = Ground(env, sides, plan.seed, own, task % info.teams).play();
    for (std::size_t i = 0; i < own.count; ++i) games[(own.first + i) * info.teams + task % info.teams] = played[i];
    if (plan.watch) plan.watch(std::min(plan.games, ended += own.count));
  });
  TeamMatch match{{.seats = info.teams}};
  for (const std::string& name : info.results) match.counts.push_back({name, {}});
  for (const TeamGame& game : std::span(games).first(plan.games)) {
    match.result.games.push_back({static_cast<float>(2 * game.score - 1), game.length});
    ++(game.score == 1 ? match.result.wins : (game.score == 0 ? match.result.losses : match.result.draws));
    match.result.truncated += game.truncated ? 1 : 0;
    for (std::size_t i = 0; i < 2 * game.counts.size(); ++i)
      match.counts[i / 2].second[i % 2] += game.counts[i / 2][i % 2];
  }
  for (auto& [name, sums] : match.counts)
    sums = {sums[0] / static_cast<double>(plan.games), sums[1] / static_cast<double>(plan.games)};
  return match;
}

}  // namespace rollick
