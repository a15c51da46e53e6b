#include "domains/narde/device_boards.h"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "domains/narde/boards.h"
#include "domains/narde/steps.h"
#include "nn/modules.h"
#include "train/placement/timings.h"

namespace rollick {
namespace {

/// Calls may be many and small, so the cache is read once.
std::string fastest_for(const BoardCall& call) {
  static std::mutex mutex;
  static std::map<BoardOperation, Timings> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(call.operation)) known[call.operation] = timings_for_auto(board_job(call.operation), {});
  return known[call.operation].fastest(call.boards.rows);
}

}  // namespace

std::size_t result_width(BoardOperation operation) {
  if (operation == BoardOperation::blocks) return 1;
  return operation == BoardOperation::rotation ? narde::points : narde::actions;
}

void run_on_boards(const BoardCall& call, const Device& device) {
  const std::size_t rows = call.boards.rows;
  if (&device != &native_device()) {
    if (device.board_kernels() == nullptr)
      throw InputError(fmt::format("the device {} has no kernels for Narde", device.name()));
    narde::check_boards(call.boards, call.operation == BoardOperation::actions ? call.turns : narde::Boards());
    if (rows > 0) device.board_kernels()->run(call);
    return;
  }
  bool* flags = reinterpret_cast<bool*>(call.results.data);
  switch (call.operation) {
    case BoardOperation::rotation:
      return narde::rotate_boards(call.boards, call.results);
    case BoardOperation::blocks:
      return narde::find_illegal_blocks(call.boards, {flags, rows});
    case BoardOperation::actions:
      return narde::find_valid_actions(call.boards, call.turns, {flags, rows, narde::actions, narde::actions});
  }
}

void run_on_boards(const BoardCall& call, const std::string& device) {
  run_on_boards(call, find_device(device == automatic_device ? fastest_for(call) : device));
}

}  // namespace rollick
