#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/os/files.h"

namespace rollick {

/// What control groups allow this process.
struct ContainerLimits {
  std::optional<double> cores;
  std::optional<double> bytes;
};

/// The tightest limits from the process's own group up to the root, in either version of control groups.
/// `membership` is the text of /proc/self/cgroup, and `root` is where the groups are mounted.
ContainerLimits container_limits(std::string_view membership, const Path& root);

/// Cores that this process may use, given its affinity and its container.
std::size_t usable_cores();

/// Bytes of memory that this process may use, given the machine, its container and its resource limits.
double usable_memory();

/// The most memory that this process has had resident, in bytes.
double peak_memory();

std::optional<std::string> environment_variable(const char* name);

/// The width of the terminal that standard error goes to, or nothing if it goes elsewhere.
std::optional<std::size_t> terminal_columns();

/// The next line of standard input, or nothing at its end.
std::optional<std::string> read_standard_input_line();

/// Throws Error, unless the reader has gone away: it wanted no more.
void write_to_standard_output(std::string_view text);

/// Writes to standard error. A failure is ignored: a closed pipe must not cost a run.
void write_to_standard_error(std::string_view text);

/// One line on standard error about something that rollick decided or worked around.
void notice(std::string_view text);

/// While this lives, it holds back the calling thread's notices: all of them, or only repeats.
class NoticeFilter {
 public:
  enum class Show { none, once };

  explicit NoticeFilter(Show show);
  NoticeFilter(const NoticeFilter&) = delete;
  NoticeFilter& operator=(const NoticeFilter&) = delete;
  ~NoticeFilter();

  bool passes(std::string_view text) const { return show_ == Show::once && seen_.emplace(text).second; }

 private:
  Show show_;
  const NoticeFilter* earlier_;
  mutable std::set<std::string> seen_;
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace rollick
