#include "games/azul.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/compiler.h"

namespace rollick {
namespace {

using Board = Azul::Board;
using Tiles = Azul::Tiles;

constexpr int floor_size = 7;
constexpr std::uint32_t first_column = 0x108421;
constexpr std::size_t numbers_per_board = 61;

/// For five flags in a row, the length of the unbroken run through each.
constexpr auto runs = [] {
  std::array<std::array<std::uint8_t, 5>, 32> table{};
  for (unsigned flags = 0; flags < 32; ++flags) {
    for (unsigned at = 0; at < 5; ++at)
      table[flags][at] =
          static_cast<std::uint8_t>(std::countr_one(flags >> at) + std::countl_one(flags << (31 - at) << 1));
  }
  return table;
}();

/// Five flags as five numbers.
constexpr auto spread = [] {
  std::array<std::array<float, 5>, 32> table{};
  for (unsigned flags = 0; flags < 32; ++flags) {
    for (unsigned at = 0; at < 5; ++at) table[flags][at] = static_cast<float>(flags >> at & 1);
  }
  return table;
}();

/// For a flag for each line that may take a colour: those lines, and then the floor.
struct Destinations {
  std::array<int, 6> lines;
  int count;
};
constexpr auto destinations = [] {
  std::array<Destinations, 32> table{};
  for (unsigned flags = 0; flags < 32; ++flags) {
    for (int line = 0; line < 6; ++line) {
      if (((flags | 32) >> line & 1) != 0) table[flags].lines[static_cast<std::size_t>(table[flags].count++)] = line;
    }
  }
  return table;
}();

/// The first of each row's five flags, side by side.
std::uint32_t gathered(std::uint32_t rows) { return (rows & first_column) * 0x11111 >> 16 & 31; }

/// A wall row's flags, by colour instead of by column.
unsigned colours_in_row(std::uint32_t wall, std::size_t row) {
  const unsigned flags = wall >> 5 * row & 31;
  return (flags | flags << 5) >> row & 31;
}

void add(std::uint8_t& count, int more) { count = static_cast<std::uint8_t>(count + more); }
int total(const Tiles& tiles) { return std::accumulate(tiles.begin(), tiles.end(), 0); }
unsigned full_rows(std::uint32_t wall) { return wall & wall >> 1 & wall >> 2 & wall >> 3 & wall >> 4 & first_column; }

/// A board's wall and score, were the round to end now.
struct Tiling {
  explicit Tiling(const Board& board) : wall(board.wall), points(-Azul::floor_cost(board)) {
    unsigned full = 0;
    ROLLICK_UNROLL_BY(5)
    for (std::size_t row = 0; row < 5; ++row) full |= static_cast<unsigned>(board.line_counts[row] > row) << row;
    for (; full != 0; full &= full - 1) {
      const auto row = static_cast<std::size_t>(std::countr_zero(full));
      wall |= Azul::wall_bit(row, board.line_colours[row]);
      points += Azul::tile_points(wall, row, (board.line_colours[row] + row) % 5);
    }
    score = std::max(0, board.score + points);
  }

  std::uint32_t wall;
  int points;
  int score;
};

void observe_board(const Board& board, const Tiling& tiling, float* out) {
  ROLLICK_UNROLL_BY(5)
  for (std::size_t row = 0; row < 5; ++row) {
    constexpr std::array shares{1.0F, 1.0F / 2, 1.0F / 3, 1.0F / 4, 1.0F / 5};
    out[5 * row + board.line_colours[row]] = static_cast<float>(board.line_counts[row]) * shares[row];
    std::memcpy(out + 25 + 5 * row, spread[colours_in_row(tiling.wall, row)].data(), sizeof spread[0]);
    out[50 + row] = static_cast<float>(board.line_counts[row] > row);
  }
  out[55] = static_cast<float>(board.floor_slots) * 0.25F;
  out[56] = static_cast<float>(tiling.score) * 0.025F;
  out[57] = static_cast<float>(board.score + tiling.points - tiling.score) * 0.2F;
  out[58] = static_cast<float>(full_rows(tiling.wall) != 0);
}

}  // namespace

int Azul::tile_points(std::uint32_t wall, std::size_t row, std::size_t column) {
  const int across = runs[wall >> 5 * row & 31][column];
  const int down = runs[gathered(wall >> column)][row];
  return across > 1 && down > 1 ? across + down : std::max(across, down);
}

int Azul::floor_cost(const Board& board) {
  static constexpr std::array costs{0, 1, 2, 4, 6, 8, 11, 14};
  return costs[board.floor_slots];
}

int Azul::bonus(std::uint32_t wall) {
  unsigned colours = 31;

  ROLLICK_UNROLL_BY(5)
  for (std::size_t row = 0; row < 5; ++row) colours &= colours_in_row(wall, row);
  const unsigned columns = wall & wall >> 5 & wall >> 10 & wall >> 15 & wall >> 20;
  if ((colours | columns | full_rows(wall)) == 0) return 0;
  return 2 * std::popcount(full_rows(wall)) + 7 * std::popcount(columns) + 10 * std::popcount(colours);
}

GameSpec Azul::spec() const {
  return {.players = static_cast<int>(players_),
          .moves = static_cast<int>(30 * sources_),
          .observation_size = static_cast<int>(5 * sources_ + numbers_per_board * players_ + 13)};
}

Azul::State Azul::start() {
  State state{};
  state.bag.fill(20);
  state.player = chance_player;
  return state;
}

void Azul::sample(State& state, Random& random) const {
  int in_bag = total(state.bag);
  for (std::size_t place = 4; place < 4 * sources_; ++place) {
    if (in_bag == 0) in_bag = total(state.bag = std::exchange(state.lid, {}));
    if (in_bag == 0) break;
    std::size_t colour = 0;
    int drawn = random.below(in_bag--);
    for (std::size_t i = 0; i < 4; ++i) colour += static_cast<std::size_t>((drawn -= state.bag[i]) >= 0);
    --state.bag[colour];
    ++state.sources[place / 4][colour];
    ++state.on_offer;
  }
  ++state.round;
  state.marker_in_centre = true;
  state.player = state.starter;
  if (state.on_offer == 0) end_game(state);
}

void Azul::legal_moves(const State& state, std::vector<int>& moves) const {
  const Board& board = state.boards[static_cast<std::size_t>(state.player)];
  std::uint32_t takes = 0;  // Bit 5 * line + colour.

  ROLLICK_UNROLL_BY(5)
  for (std::size_t row = 0; row < 5; ++row) {
    const unsigned free =
        board.line_counts[row] == 0 ? ~colours_in_row(board.wall, row) : 1U << board.line_colours[row];
    takes |= (board.line_counts[row] > row ? 0 : free & 31) << 5 * row;
  }
  // Each colour's moves are listed once, two to a word. Copying a whole list, and keeping part of it or none, needs no
  // branch.
  std::array<std::array<std::uint64_t, 3>, 5> pairs;
  std::array<std::size_t, 5> counts;
  ROLLICK_UNROLL_BY(5)
  for (std::size_t colour = 0; colour < 5; ++colour) {
    const std::uint32_t lines = gathered(takes >> colour);
    counts[colour] = static_cast<std::size_t>(destinations[lines].count);
    std::memcpy(pairs[colour].data(), destinations[lines].lines.data(), sizeof pairs[colour]);
    ROLLICK_UNROLL_BY(3)
    for (std::uint64_t& pair : pairs[colour]) pair += 6 * colour * 0x100000001;
  }
  std::array<int, move_table.size()> found;
  std::size_t count = 0;
  for (std::size_t source = 0; source < sources_; ++source) {
    const std::uint64_t offsets = 30 * source * 0x100000001;
    ROLLICK_UNROLL_BY(5)
    for (std::size_t colour = 0; colour < 5; ++colour) {
      const std::array moved{pairs[colour][0] + offsets, pairs[colour][1] + offsets, pairs[colour][2] + offsets};
      for (std::size_t i = 0; i < 3; ++i) std::memcpy(&found[count + 2 * i], &moved[i], sizeof moved[i]);
      count += counts[colour] * static_cast<std::size_t>(state.sources[source][colour] > 0);
    }
  }
  moves.insert(moves.end(), found.data(), found.data() + count);
}

void Azul::play(State& state, int move) const {
  const auto [source, colour, line] = move_table[static_cast<std::size_t>(move)];
  Board& board = state.boards[static_cast<std::size_t>(state.player)];
  int left = std::exchange(state.sources[source][colour], 0);
  state.on_offer = static_cast<std::uint16_t>(state.on_offer - left);
  if (source > 0) {
    for (std::size_t other = 0; other < 5; ++other)
      add(state.sources[0][other], std::exchange(state.sources[source][other], 0));
  } else if (std::exchange(state.marker_in_centre, false)) {
    state.starter = static_cast<std::uint8_t>(state.player);
    add(board.floor_slots, board.floor_slots < floor_size ? 1 : 0);
  }
  if (line != floor_line) {
    const int placed = std::min(left, line + 1 - board.line_counts[line]);
    board.line_colours[line] = colour;
    add(board.line_counts[line], placed);
    left -= placed;
  }
  const int dropped = std::min(left, floor_size - board.floor_slots);
  add(board.floor_slots, dropped);
  add(board.floor[colour], dropped);
  add(state.lid[colour], left - dropped);
  if (++state.player == static_cast<int>(players_)) state.player = 0;
  if (state.on_offer == 0) end_round(state);
}

bool Azul::has_full_row(const State& state) const {
  return std::any_of(state.boards.data(), state.boards.data() + players_,
                     [](const Board& board) { return full_rows(board.wall) != 0; });
}

void Azul::end_round(State& state) const {
  for (Board& board : std::span(state.boards).first(players_)) {
    const Tiling tiling(board);
    board.wall = tiling.wall;
    board.score = tiling.score;
    for (std::size_t row = 0; row < 5; ++row) {
      if (board.line_counts[row] <= row) continue;
      add(state.lid[std::exchange(board.line_colours[row], 0)], static_cast<int>(row));
      board.line_counts[row] = 0;
    }
    for (std::size_t colour = 0; colour < 5; ++colour) add(state.lid[colour], std::exchange(board.floor[colour], 0));
    board.floor_slots = 0;
  }
  state.player = chance_player;
  if (has_full_row(state) || state.round == max_rounds) end_game(state);
}

void Azul::end_game(State& state) const {
  for (Board& board : std::span(state.boards).first(players_)) board.score += bonus(board.wall);
  state.player = game_over;
}

// The winners share one win. Returns add up to 0, and a lone winner's is 1.
void Azul::returns(const State& state, std::span<float> each) const {
  for (std::size_t seat = 0; seat < players_; ++seat)
    each[seat] = static_cast<float>(8 * state.boards[seat].score + std::popcount(full_rows(state.boards[seat].wall)));
  const float best = *std::max_element(each.begin(), each.end());
  const auto winners = static_cast<float>(std::count(each.begin(), each.end(), best));
  const auto seats = static_cast<float>(players_);
  for (float& value : each) value = ((value == best ? seats / winners : 0) - 1) / (seats - 1);
}

// The lead in points over the best of the others, squashed.
float Azul::score(const State& state, int player) const {
  const auto own = static_cast<std::size_t>(player);
  int best_other = 0;
  for (std::size_t seat = 0; seat < players_; ++seat) {
    if (seat != own) best_other = std::max(best_other, state.boards[seat].score);
  }
  return std::tanh(static_cast<float>(state.boards[own].score - best_other) / 25);
}

void Azul::observe(const State& state, std::span<float> observation) const {
  float* out = observation.data();
  for (const Tiles& tiles : std::span(state.sources).first(sources_)) {
    ROLLICK_UNROLL_BY(5)
    for (const std::uint8_t count : tiles) *out++ = static_cast<float>(count) * 0.5F;
  }
  int own = 0;
  int best_other = 0;
  for (std::size_t i = 0, seat = static_cast<std::size_t>(observer(state)); i < players_;
       ++i, out += numbers_per_board) {
    const Tiling tiling(state.boards[seat]);
    const int extra = bonus(tiling.wall);
    observe_board(state.boards[seat], tiling, out);
    out[59] = static_cast<float>(extra) * 0.1F;
    out[60] = static_cast<float>(!state.marker_in_centre && state.starter == seat);
    (i == 0 ? own : best_other) = std::max(best_other, tiling.score + extra);
    if (++seat == players_) seat = 0;
  }
  for (std::size_t colour = 0; colour < 5; ++colour) {
    *out++ = static_cast<float>(state.bag[colour]) * 0.06F;
    *out++ = static_cast<float>(state.lid[colour]) * 0.06F;
  }
  *out++ = static_cast<float>(state.marker_in_centre);
  *out++ = static_cast<float>(state.on_offer) * 0.1F;
  *out = static_cast<float>(own - best_other) * 0.15F;
}

// The points that the round would bring if it ended now, and a point for each line's worth of unfinished lines.
float Azul::heuristic(const State& state, int player) {
  const Board& board = state.boards[static_cast<std::size_t>(player)];
  const Tiling tiling(board);
  auto value = static_cast<float>(board.score + tiling.points + bonus(tiling.wall));
  for (std::size_t row = 0; row < 5; ++row) {
    if (board.line_counts[row] <= row)
      value += static_cast<float>(board.line_counts[row]) / static_cast<float>(row + 1);
  }
  return value;
}

void Azul::symmetry(State& state, std::span<int> moves, Random& random) const {
  std::array<std::size_t, 10> place{};
  std::iota(place.begin(), place.end(), 0);
  for (std::size_t i = sources_ - 1; i > 1; --i)
    std::swap(place[i], place[1 + static_cast<std::size_t>(random.below(static_cast<int>(i)))]);
  const std::array<Tiles, 10> before = state.sources;
  for (std::size_t source = 1; source < sources_; ++source) {
    state.sources[place[source]] = before[source];
    std::iota(&moves[30 * source], &moves[30 * source] + 30, static_cast<int>(30 * place[source]));
  }
}

}  // namespace rollick
