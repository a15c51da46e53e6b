#include "evaluate/team_match.h"

#include <algorithm>
#include <atomic>

#include "envs/rollout_worker.h"
#include "envs/teams.h"
#include "evaluate/episodes.h"
#include "policy/actor.h"

namespace rollick {
namespace {

struct TeamGame {
  double score = -1;  ///< -1 until the game has ended.
  std::size_t length = 0;
  bool truncated = false;
  std::vector<std::array<double, 2>> counts{};
};

/// Some games side by side, in all of which the first side has one team.
class MatchBatch final : public RolloutWorker {
 public:
  MatchBatch(const EnvSource& source, std::array<const Policy*, 2> sides, std::uint64_t seed, Range starts,
             std::size_t team)
      : RolloutWorker(source.make({starts, seed, Purpose::test_envs, true}), seed, Purpose::game_players),
        info_(envs().info()),
        team_(team),
        actions_(rows().count, 1, Matrix::Rows::tight),
        parts_(rows().count),
        games_(starts.count) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (sides[side] != nullptr) actors_[side] = std::make_unique<Actor>(*sides[side], info_.spec, rows().count);
    }
  }

  std::vector<TeamGame> play() {
    run(static_cast<std::size_t>(EpisodePlan().max_steps));
    std::ranges::replace_if(
        games_, [](const TeamGame& game) { return game.score < 0; }, TeamGame{0.5, steps_taken(), true});
    return games_;
  }

 private:
  bool is_done() const override {
    return std::ranges::all_of(games_, [](const TeamGame& game) { return game.score >= 0; });
  }

  void record(Zone& /*zone*/) override {
    for (std::size_t env = 0; env < games_.size(); ++env) {
      const Range agents{env * info_.agents, info_.agents};
      if (games_[env].score < 0 && track_game(buffers(), agents, std::span(parts_).subspan(agents.first, agents.count)))
        games_[env] = outcome(agents, steps_taken());
    }
  }

  std::size_t side_of(std::size_t row) const {
    return row % info_.agents / (info_.agents / info_.teams) == team_ ? 0 : 1;
  }

  ConstMatrixView act(Zone& /*zone*/) override {
    for (const auto& actor : actors_) {
      if (!actor) continue;
      actor->act(buffers().observations, buffers().masks, {});
      actor->commit_states(buffers().acting);
    }
    for (std::size_t row = 0; row < actions_.rows(); ++row) {
      const auto& actor = actors_[side_of(row)];
      actions_[row][0] = actor ? actor->actions()[row][0] : any_action(row);
    }
    return actions_;
  }

  float any_action(std::size_t row) {
    while (true) {
      const int action = randoms()[row].below(info_.spec.actions.choices[0]);
      if (!info_.has_masks || buffers().masks[row][action] > 0) return static_cast<float>(action);
    }
  }

  TeamGame outcome(Range agents, std::size_t length) const {
    TeamGame game{score_of(std::span(parts_).subspan(agents.first, agents.count), info_.teams, team_), length,
                  buffers().terminated[agents.first] == 0, std::vector<std::array<double, 2>>(info_.results.size())};
    const std::size_t own = info_.agents / info_.teams;
    for (std::size_t row = agents.first; row < agents.end(); ++row) {
      for (std::size_t i = 0; i < game.counts.size(); ++i)
        game.counts[i][side_of(row)] +=
            buffers().results[row][i] / static_cast<double>(side_of(row) == 0 ? own : info_.agents - own);
    }
    return game;
  }

  EnvInfo info_;
  std::size_t team_;
  Matrix actions_;
  std::array<std::unique_ptr<Actor>, 2> actors_;
  std::vector<PlayerResult> parts_;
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
    const std::vector<TeamGame> played = MatchBatch(env, sides, plan.seed, own, task % info.teams).play();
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
