#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace rollick {

/// Independent pieces of work, each of which ends with a text, so that it can run in another process.
struct Jobs {
  std::size_t count = 0;
  std::size_t at_a_time = 1;
  std::function<std::string(std::size_t index)> work{};  ///< It throws nothing.

  /// This and the next are called on the thread that started the jobs. `crash` says how the job's process died, if it
  /// did.
  std::function<void(std::size_t index, const std::string& result, const std::string& crash)> done{};
  std::function<void()> tick{};  ///< Some ten times a second.

  std::optional<double> timeout{};  ///< The seconds after which a job's process is killed.
};

}  // namespace rollick
