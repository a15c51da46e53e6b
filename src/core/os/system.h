#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/files.h"

namespace rollick {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

#ifdef __linux__
inline constexpr bool on_linux = true;
#else
inline constexpr bool on_linux = false;
#endif

/// The command that opens a file in the user's own program for it.
#ifdef __APPLE__
inline constexpr const char* file_opener = "open";
#else
inline constexpr const char* file_opener = on_windows ? "explorer" : "xdg-open";
#endif

/// What control groups allow this process.
struct ContainerLimits {
  std::optional<double> cores;
  std::optional<double> bytes;
};

/// The tightest limits from the process's own group up to the root, in either version of control groups.
/// `membership` is the text of /proc/self/cgroup, and `root` is where the groups are mounted.
ContainerLimits container_limits(std::string_view membership, const Path& root);
const ContainerLimits& own_container_limits();

/// Cores that this thread's work may use, given the process's affinity, its container and any CoreShare.
std::size_t usable_cores();

/// While this lives, the calling thread's work has only so many cores, since other work has the rest.
class CoreShare {
 public:
  explicit CoreShare(std::size_t cores);
  CoreShare(const CoreShare&) = delete;
  CoreShare& operator=(const CoreShare&) = delete;
  ~CoreShare();

 private:
  std::size_t earlier_;
};

/// Bytes of memory that this process may use, given the machine, its container and its resource limits.
double usable_memory();

/// The most memory that this process has had resident, in bytes.
double peak_memory();

/// Nothing if it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// rollick's folders for this user: for what can be made again, and for what was installed. They may not exist yet.
Path user_cache_folder();
Path user_data_folder();

/// The arguments after the program's name, in UTF-8, given those of `main`.
std::vector<std::string> program_arguments(int count, char** arguments);

/// Makes paths convert to and from text as UTF-8, where that is not so already. It affects the whole process.
void use_utf8_paths();

/// Runs a program, which is looked for on the path, and returns its exit status. All that it prints goes to standard
/// error. Throws InputError if it cannot be started.
int run_program(const std::vector<std::string>& words);

/// The width of the terminal that standard error goes to, or nothing if it goes elsewhere.
std::optional<std::size_t> terminal_columns();

/// Whether a person types standard input.
bool reads_a_terminal();

/// The next line of standard input, or nothing at its end.
std::optional<std::string> read_standard_input_line();

/// Throws Error, unless the reader has gone away: it wanted no more.
void write_to_standard_output(std::string_view text);

/// Writes to standard error, with control characters escaped. A failure is ignored: a closed pipe must not cost a run.
void write_to_standard_error(std::string_view text);

/// The same with no escapes, for text that is meant to move the cursor or to have colours.
void draw_on_standard_error(std::string_view text);

/// What takes the place of standard error in a program that has its own, such as Python's sys.stderr. Any thread may
/// call it.
struct ErrorStream {
  void (*write)(std::string_view text);
  bool (*is_terminal)();
};

/// Null gives standard error back. `stream` must live as long as the process.
void redirect_standard_error(const ErrorStream* stream);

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
