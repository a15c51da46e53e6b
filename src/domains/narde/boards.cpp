#include "domains/narde/boards.h"

#include <fmt/format.h>

#include <algorithm>

#include "domains/narde/steps.h"
#include "rollick/error.h"

namespace rollick::narde {
namespace {

const std::int8_t* checked_board(Boards boards, std::size_t row) {
  int own = 0;
  int both = 0;
  for (int i = 0; i < points; ++i) {
    own += std::max<int>(boards[row][i], 0);
    both += boards[row][i];
  }
  if (own > checkers || own - both > checkers)
    throw InputError(fmt::format("board {} has more than 15 checkers of one side", row));
  return boards[row];
}

const std::int8_t* checked_turn(View<const std::int8_t> turns, std::size_t row) {
  const std::int8_t* turn = turns[row];
  if (std::min(turn[0], turn[1]) < 1 || std::max(turn[0], turn[1]) > faces)
    throw InputError(fmt::format("board {} has the dice {}-{}; expected 1 to 6", row, turn[0], turn[1]));
  if (turn[2] < 0 || turn[2] > (turn[0] == turn[1] ? 4 : 2) || turn[3] < 0 || turn[3] > std::min<int>(turn[2], 2))
    throw InputError(fmt::format("board {} cannot have played {} steps of {}-{}, with {} from the head", row, turn[2],
                                 turn[0], turn[1], turn[3]));
  return turn;
}

}  // namespace

void check_boards(Boards boards, View<const std::int8_t> turns) {
  for (std::size_t row = 0; row < boards.rows; ++row) {
    checked_board(boards, row);
    if (!turns.empty()) checked_turn(turns, row);
  }
}

void rotate_boards(Boards boards, View<std::int8_t> turned) {
  for (std::size_t row = 0; row < boards.rows; ++row) rotate_board(checked_board(boards, row), turned[row]);
}

void find_illegal_blocks(Boards boards, std::span<bool> blocked) {
  for (std::size_t row = 0; row < boards.rows; ++row) blocked[row] = has_illegal_block(checked_board(boards, row));
}

void find_valid_actions(Boards boards, View<const std::int8_t> turns, View<bool> valid) {
  for (std::size_t row = 0; row < boards.rows; ++row)
    write_valid_actions(checked_board(boards, row), checked_turn(turns, row), valid[row]);
}

}  // namespace rollick::narde
