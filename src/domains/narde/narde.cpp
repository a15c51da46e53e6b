#include "domains/narde/narde.h"

#include <algorithm>

#include "core/compiler.h"

namespace rollick {
namespace {

using narde::points;

/// With `doubles`, all 21.
template <bool doubles>
constexpr auto rolls = [] {
  std::array<Chance, doubles ? 21 : 15> all{};
  std::size_t count = 0;
  for (int high = 1; high <= narde::faces; ++high) {
    for (int low = 1; low < high + (doubles ? 1 : 0); ++low)
      all[count++] = {10 * high + low, (low == high ? 1.0F : 2.0F) / (doubles ? 36 : 30)};
  }
  return all;
}();

constexpr std::size_t point_features = 3;
constexpr std::size_t side_features = point_features * points + 2;

void end_turn(Narde::State& state) {
  const bool over = state.sides[state.seat].left == 0 || ++state.turns == Narde::max_turns;
  state.player = static_cast<std::int8_t>(over ? game_over : chance_player);
  state.seat ^= 1;
  state.dice = {};
  state.steps = {};
}

void find_steps(Narde::State& state) {
  state.steps = narde::legal_steps(state.sides[state.seat], narde::Obstacles(state.sides[state.seat ^ 1]), state.dice);
}

}  // namespace

int narde::pips(const Side& side) {
  int total = 0;
  for (int i = 0; i < points; ++i) total += side.counts[i] * (i + 1);
  return total;
}

GameSpec Narde::spec() {
  return {.players = 2, .moves = narde::actions, .observation_size = 2 * side_features + 1 + narde::faces + 4 + 1};
}

Narde::State Narde::start() {
  State state{};
  for (narde::Side& side : state.sides) side.add(points - 1, narde::checkers);
  state.player = chance_player;
  return state;
}

void Narde::legal_moves(const State& state, std::vector<int>& moves) {
  if (state.steps.none()) return moves.push_back(narde::pass);
  for (narde::Points left = state.steps.low; left != 0; left &= left - 1)
    moves.push_back((state.dice.low - 1) * points + narde::index_of_lowest(left));
  for (narde::Points left = state.steps.high; left != 0; left &= left - 1)
    moves.push_back((state.dice.high - 1) * points + narde::index_of_lowest(left));
}

ROLLICK_FLATTEN void Narde::play(State& state, int move) {
  if (move == narde::pass) return end_turn(state);
  const int from = move % points;
  const int die = move / points + 1;
  state.sides[state.seat].step(from, die);
  state.dice.spend(from, die);
  find_steps(state);
  if (state.steps.none()) end_turn(state);
}

void Narde::chances(const State& state, std::vector<Chance>& outcomes) {
  const std::span all = state.turns == 0 ? std::span<const Chance>(rolls<false>) : rolls<true>;
  outcomes.insert(outcomes.end(), all.begin(), all.end());
}

ROLLICK_FLATTEN void Narde::resolve(State& state, int outcome) {
  state.dice = narde::Dice::rolled(outcome / 10, outcome % 10, state.sides[state.seat]);
  state.player = static_cast<std::int8_t>(state.seat);
  find_steps(state);
}

void Narde::returns(const State& state, std::span<float> each) {
  for (std::size_t seat = 0; seat < 2; ++seat) {
    if (state.sides[seat].left > 0) continue;
    each[seat] = state.sides[1 - seat].left == narde::checkers ? 1 : 0.5F;
    each[1 - seat] = -each[seat];
  }
}

void Narde::observe(const State& state, std::span<float> observation) {
  float* out = observation.data();
  std::array<float, 2> pips{};
  for (std::size_t who = 0; who < 2; ++who, out += side_features) {
    const narde::Side& side = state.sides[state.seat ^ who];
    int total = 0;
    for (narde::Points left = side.held; left != 0; left &= left - 1) {
      const int index = narde::index_of_lowest(left);
      const int count = side.counts[index];
      float* point = out + point_features * static_cast<std::size_t>(index);
      point[0] = 1;
      point[1] = count > 1 ? 1 : 0;
      point[2] = static_cast<float>(std::max(count - 2, 0)) / 4;
      total += count * (index + 1);
    }
    pips[who] = static_cast<float>(total);
    out[side_features - 2] = static_cast<float>(narde::checkers - side.left) / 5;
    out[side_features - 1] = pips[who] / 180;
  }
  const narde::Dice dice = state.dice;
  if (state.player == chance_player) {
    constexpr float mean_roll = 49.0F / 6;
    *out = (pips[1] - pips[0] + mean_roll) / 30;
    return;
  }
  const auto in_hand = static_cast<float>(dice.high + dice.low * (dice.count - 1));
  *out++ = (pips[1] - pips[0] + in_hand) / 30;
  out[dice.high - 1] = out[dice.low - 1] = 1;
  out[narde::faces + dice.count - 1] = 1;
  out[narde::faces + 4] = dice.heads;
}

}  // namespace rollick
