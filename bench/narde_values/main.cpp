// How well a Narde player knows its two best moves apart: its values beside the results of rollouts.
//
//     narde_values RUN POSITIONS ROLLOUTS [search.KEY=VALUE...]
//
// The positions are last steps of turns in the policy's own games, so the two moves lead to different boards. The
// policy with no search plays each board out. The rollouts' own variance is taken off each mean square.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "commands/games.h"
#include "core/os/system.h"
#include "envs/registry.h"
#include "train/config_file.h"

namespace rollick {
namespace {

/// The mover's return after `move`, in each of so many games. Game i has the same dice whatever the move.
std::vector<float> roll_out(const Rules& rules, const Strategy& policy, const GameState& state, int move,
                            std::size_t count, std::uint64_t seed, ThreadPool& threads) {
  std::vector<float> results(count);
  threads.for_each(threads.size(), [&](std::size_t part, std::size_t) {
    const Range own = Range{0, count}.part(part, threads.size());
    std::vector<GameState> states(own.count, state);
    std::vector<Random> dice;
    std::vector<Turn> turns;
    dice.reserve(own.count);
    turns.reserve(own.count);
    for (GameState& each : states)
      turns.push_back({&each, &dice.emplace_back(seed, own.first + dice.size()), {}, {}, {move, {}, {}}});
    std::vector<float> returns(2);
    for (Player player(rules, policy, own.count); !turns.empty(); player.decide(turns)) {
      std::erase_if(turns, [&](const Turn& turn) {
        const auto i = static_cast<std::size_t>(turn.state - states.data());
        rules.game().play(states[i].data(), turn.decision.best);
        if (rules.advance_to_decision(states[i].data(), dice[i]) != game_over) return false;
        rules.returns(states[i].data(), returns);
        results[own.first + i] = returns[static_cast<std::size_t>(rules.player(state.data()))];
        return true;
      });
    }
  });
  return results;
}

bool is_last_step_with_a_choice(const Rules& rules, const GameState& state) {
  const std::vector<int> moves = sorted_moves(rules, state.data());
  return moves.size() > 1 && std::ranges::all_of(moves, [&](int move) {
           GameState after = state;
           rules.game().play(after.data(), move);
           return rules.player(after.data()) == chance_player;
         });
}

/// One from each of so many games.
std::vector<Position> sample_positions(const Rules& rules, const Strategy& policy, std::size_t count,
                                       ThreadPool& threads) {
  std::vector<Position> positions;
  Random random;
  for (const GameRecord& record :
       play_match(rules, policy, policy, {.games = 2 * count, .keeps_records = true}, threads).records) {
    std::vector<GameState> found;
    RecordedGame game(rules);
    for (const GameEvent& event : record.events) {
      if (is_last_step_with_a_choice(rules, game.state)) found.push_back(game.state);
      game.add(rules, event);
    }
    positions.push_back({{}, {}, found[static_cast<std::size_t>(random.below(static_cast<int>(found.size())))]});
  }
  for (std::size_t i = 0; i < count; ++i) positions[i] = positions[2 * i];  // A pair of games has the same dice.
  positions.resize(count);
  return positions;
}

/// The mean of some samples, and the variance of that mean.
std::pair<double, double> mean_of(const std::vector<float>& samples) {
  const auto count = static_cast<double>(samples.size());
  double sum = 0;
  double squares = 0;
  for (const double sample : samples) sum += sample, squares += sample * sample;
  return {sum / count, (squares - sum * sum / count) / (count - 1) / count};
}

void print_root_mean(const char* name, const std::vector<float>& squares) {
  const auto [mean, variance] = mean_of(squares);
  const auto root = [mean = mean, error = std::sqrt(variance)](double z) {
    return std::sqrt(std::max(0.0, mean + z * error));
  };
  fmt::print("{:<44}{:.4f} ({:.4f} to {:.4f})\n", name, root(0), root(-1.96), root(1.96));
}

void measure(const std::vector<std::string>& words) {
  const Rules rules = open_game(choose_env("narde"), {});
  const Strategy policy = strategy_for(words[0] + ":0,cache=0", rules, {});
  const Strategy searcher = strategy_for(words[0], rules, parse_assignments({words.begin() + 3, words.end()}));
  const auto rollouts = static_cast<std::size_t>(read_count("ROLLOUTS", words[2], {2, 1e7}));
  ThreadPool threads(usable_cores());
  const std::vector<Position> positions =
      sample_positions(rules, policy, static_cast<std::size_t>(read_count("POSITIONS", words[1], {2, 1e6})), threads);
  const std::vector<Decision> decisions = analyze(rules, searcher, positions, 0, threads).decisions;
  std::vector<float> gaps;
  std::vector<float> value_errors;
  std::vector<float> true_gaps;
  std::vector<float> gap_errors;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const std::vector<Decision::Choice> ranked = ranked_choices(decisions[i]);
    if (!ranked[1].value) continue;
    std::vector<float> results = roll_out(rules, policy, positions[i].state, ranked[0].move, rollouts, i, threads);
    const auto [value, value_noise] = mean_of(results);
    const std::vector<float> others = roll_out(rules, policy, positions[i].state, ranked[1].move, rollouts, i, threads);
    std::ranges::transform(results, others, results.begin(), std::minus());
    const auto [gap, gap_noise] = mean_of(results);
    const float expected = ranked[0].value.value_or(0) - ranked[1].value.value_or(0);
    gaps.push_back(expected * expected);
    value_errors.push_back(static_cast<float>(std::pow(ranked[0].value.value_or(0) - value, 2) - value_noise));
    true_gaps.push_back(static_cast<float>(gap * gap - gap_noise));
    gap_errors.push_back(static_cast<float>(std::pow(gap - expected, 2) - gap_noise));
  }
  fmt::print("Root mean squares over {} positions, with 95% intervals\n", gaps.size());
  print_root_mean("error of the best move's value", value_errors);
  print_root_mean("gap between the two best, by the search", gaps);
  print_root_mean("that gap by rollouts", true_gaps);
  print_root_mean("error of the search's gap", gap_errors);
}

}  // namespace
}  // namespace rollick

int main(int count, char** arguments) {
  try {
    if (count < 4) throw rollick::InputError("usage: narde_values RUN POSITIONS ROLLOUTS [search.KEY=VALUE...]");
    rollick::measure({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
