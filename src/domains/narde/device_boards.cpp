#include "domains/narde/device_boards.h"

#include <fmt/format.h>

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
  if (!device.is_native()) {
    const auto* kernels = dynamic_cast<const BoardKernels*>(&device);
    if (kernels == nullptr || !device.has_kernels())
      throw InputError(fmt::format("the device {} has no kernels for Narde", device.name()));
    narde::check_boards(call.boards, call.operation == BoardOperation::actions ? call.turns : narde::Boards());
    if (rows > 0) kernels->run(call);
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

Job board_job(BoardOperation operation) {
  constexpr std::array names{"narde.rotate", "narde.illegal_blocks", "narde.valid_actions"};
  return {
      names[static_cast<std::size_t>(operation)], "", narde::actions / sizeof(float),
      [operation](const Device& device, std::size_t batch) -> TimedWork {
        if (!device.has_kernels()) return {};
        Random random;
        std::vector<std::int8_t> boards(batch * narde::points);
        std::vector<std::int8_t> turns(batch * 4);
        for (std::size_t row = 0; row < batch; ++row) {
          for (int checker = 0; checker < 2 * narde::checkers; ++checker) {  // Each side keeps to every other point.
            std::int8_t& count = boards[row * narde::points +
                                        static_cast<std::size_t>(2 * random.below(narde::points / 2) + checker % 2)];
            checker % 2 == 0 ? ++count : --count;
          }
          for (const std::size_t die : {0U, 1U})
            turns[4 * row + die] = static_cast<std::int8_t>(1 + random.below(narde::faces));
        }
        const std::size_t width = result_width(operation);
        return [=, &device, results = std::vector<std::int8_t>(batch * width)](std::size_t repeats) mutable {
          for (std::size_t i = 0; i < repeats; ++i)
            run_on_boards({operation,
                           {boards.data(), batch, narde::points, narde::points},
                           {turns.data(), batch, 4, 4},
                           {results.data(), batch, width, width}},
                          device);
        };
      }};
}

}  // namespace rollick
