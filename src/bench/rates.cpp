#include "bench/rates.h"

#include <algorithm>

#include "core/os/system.h"
#include "evaluate/players.h"
#include "games/running_game.h"

namespace rollick {
namespace {

constexpr double timed_seconds = 0.5;

}  // namespace

double bare_network_rate(const Policy& policy, const Rules& rules, const SearchCounts& counts) {
  const auto rows = static_cast<std::size_t>(counts.batch_room / counts.batches);
  Random random;
  const auto position = [&](std::size_t row) { return random_opening(rules, row % 40, random); };
  if (policy.model) {
    Planner planner(policy, playing_search(2, &policy), rows);
    const auto ask = [&](std::size_t row, Planner::SearchInput& input) {
      write_search_input(rules, position(row).data(), input);
      input.random = &random;
    };
    planner.plan(rows, false, ask, [](std::size_t /*row*/, const Decision& /*decision*/) {});
    const auto [root, leaf] = planner.model().time_networks(timed_seconds / 2);
    return counts.evaluations / (counts.roots * root + (counts.evaluations - counts.roots) * leaf);
  }
  Matrix observations(rows, rules.observation_size());
  Matrix outputs(rows, rules.moves() + rules.players());
  for (std::size_t row = 0; row < rows; ++row) rules.observe(position(row).data(), observations[row]);
  const std::unique_ptr<Evaluator> network = make_evaluator(policy);
  const Stopwatch watch;
  double done = 0;
  for (; watch.seconds() < timed_seconds; done += static_cast<double>(rows)) network->run(observations, {}, outputs);
  return done / watch.seconds();
}

double game_step_rate(const Rules& rules, bool observing) {
  constexpr std::size_t games = 64;
  Random random;
  std::vector<GameState> states(games);
  for (GameState& state : states) state = rules.start(random);
  Matrix observations(games, rules.observation_size());
  Matrix masks(games, rules.moves());
  std::vector<int> moves;
  const Stopwatch watch;
  double done = 0;
  for (; watch.seconds() < timed_seconds; done += games) {
    for (std::size_t game = 0; game < games; ++game) {
      GameState& state = states[game];
      rules.legal_moves(state.data(), moves);
      std::fill_n(masks[game], rules.moves(), 0.0F);
      for (const int move : moves) masks[game][move] = 1;
      if (observing) rules.observe(state.data(), observations[game]);
      rules.game().play(state.data(), random_move(moves, random));
      if (rules.advance_to_decision(state.data(), random) == game_over) state = rules.start(random);
    }
  }
  return done / watch.seconds();
}

ItemStepRate item_step_rate(const EnvSource& env) {
  constexpr std::size_t rows = 64;
  const std::unique_ptr<VecEnv> envs = env.make({{0, rows}});
  EnvBuffers buffers(envs->info(), rows);
  Matrix actions(rows, 1, Matrix::Rows::tight);
  Random random;
  envs->observe(buffers);
  const Stopwatch watch;
  double done = 0;
  double offered = 0;
  for (; watch.seconds() < timed_seconds; done += rows) {
    const Items items = buffers.items.view();
    offered += static_cast<double>(items.count());
    for (std::size_t row = 0; row < rows; ++row)
      actions[row][0] = static_cast<float>(random.below(static_cast<int>(items.of_row(row).count)));
    envs->step(actions, buffers);
  }
  return {done / watch.seconds(), offered / done};
}

}  // namespace rollick
