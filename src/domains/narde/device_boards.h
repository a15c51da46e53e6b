#pragma once

// Narde's batched operations, on any device. They throw InputError for a board or a turn that cannot be.

#include <string>

#include "domains/narde/board_kernels.h"
#include "train/placement/jobs.h"

namespace rollick {

std::size_t result_width(BoardOperation operation);

void run_on_boards(const BoardCall& call, const Device& device);

/// `device` may be "auto".
void run_on_boards(const BoardCall& call, const std::string& device);

/// The operation on random boards, for timing.
Job board_job(BoardOperation operation);

}  // namespace rollick
