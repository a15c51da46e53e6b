#include "core/os/system.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>
#include <utility>

#include "core/os/launch.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

thread_local const NoticeFilter* notice_filter = nullptr;
std::atomic<bool> silenced = false;

/// The file's text, or nothing at all if there is no such file.
std::string text_of(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Word `index` of the file as a positive number. "max" and -1 mean no limit.
std::optional<double> limit_in(const Path& path, int index = 0) {
  std::istringstream words(text_of(path));
  std::string word;
  for (int i = 0; i <= index; ++i) words >> word;
  const std::optional<double> value = parse_number(word);
  return value && *value > 0 ? value : std::nullopt;
}

void tighten(std::optional<double>& limit, std::optional<double> amount, std::optional<double> per = 1) {
  if (amount && per && (!limit || *amount / *per < *limit)) limit = *amount / *per;
}

const ContainerLimits& own_limits() {
  static const ContainerLimits limits = container_limits(text_of("/proc/self/cgroup"), "/sys/fs/cgroup");
  return limits;
}

}  // namespace

ContainerLimits container_limits(std::string_view membership, const Path& root) {
  ContainerLimits limits;
  std::istringstream lines{std::string(membership)};
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    for (Path level = Path(group).relative_path();; level = level.parent_path()) {
      const Path folder = root / controllers / level;
      tighten(limits.cores, limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1));
      tighten(limits.cores, limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us"));
      tighten(limits.bytes, limit_in(folder / "memory.max"));
      tighten(limits.bytes, limit_in(folder / "memory.limit_in_bytes"));
      if (level.empty()) break;
    }
  }
  return limits;
}

std::size_t usable_cores() {
  cpu_set_t allowed;
  double cores = std::thread::hardware_concurrency();
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  return static_cast<std::size_t>(std::max(1.0, std::min(cores, std::floor(own_limits().cores.value_or(cores)))));
}

double usable_memory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return std::min(bytes, own_limits().bytes.value_or(bytes));
}

double peak_memory() {
  // getrusage would also count what the parent had resident when it started this process.
  const std::string status = text_of("/proc/self/status");
  const std::size_t at = status.find("VmHWM:");
  return at == std::string::npos ? 0 : 1024 * std::strtod(status.c_str() + at + 6, nullptr);
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<std::size_t> terminal_columns() {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return std::nullopt;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::optional<std::string> read_standard_input_line() {
  std::string line;
  return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
}

void write_to_standard_output(std::string_view text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE)
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
}

void silence_standard_error() { silenced = true; }

void write_to_standard_error(std::string_view text) {
  if (!silenced) std::fwrite(text.data(), 1, text.size(), stderr);
}

NoticeFilter::NoticeFilter(Show show) : show_(show), earlier_(std::exchange(notice_filter, this)) {}
NoticeFilter::~NoticeFilter() { notice_filter = earlier_; }

void notice(std::string_view text) {
  if (notice_filter == nullptr || notice_filter->passes(text))
    write_to_standard_error(fmt::format("note: {}\n", on_one_line(text)));
}

}  // namespace rollick
