#pragma once

// Narde's rules over arrays of boards, with tight rows. steps.h has their layout, and the body of each. All throw
// InputError, naming the row, for a board or a turn that cannot be.

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rollick::narde {

using Boards = View<const std::int8_t>;  ///< [boards, 24]

/// Only the checks. `turns` may be empty.
void check_boards(Boards boards, View<const std::int8_t> turns);

void rotate_boards(Boards boards, View<std::int8_t> turned);
void find_illegal_blocks(Boards boards, std::span<bool> blocked);

/// `turns` is [boards, 4], and `valid` [boards, actions].
void find_valid_actions(Boards boards, View<const std::int8_t> turns, View<bool> valid);

}  // namespace rollick::narde
