#include "core/os/system.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <utility>

#include "core/os/launch.h"
#include "core/os/process.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

thread_local const NoticeFilter* notice_filter = nullptr;
thread_local std::size_t core_share = 0;
std::atomic<bool> silenced = false;
std::atomic<const ErrorStream*> redirection = nullptr;

}  // namespace

CoreShare::CoreShare(std::size_t cores) : earlier_(std::exchange(core_share, cores)) {}
CoreShare::~CoreShare() { core_share = earlier_; }

std::size_t usable_cores() {
  if (core_share > 0) return core_share;
  const auto cores = static_cast<double>(os::allowed_cores().size());
  return static_cast<std::size_t>(
      std::max(1.0, std::min(cores, std::floor(own_container_limits().cores.value_or(cores)))));
}

double usable_memory() {
  const double bytes = os::allowed_memory();
  return std::min(bytes, own_container_limits().bytes.value_or(bytes));
}

std::optional<std::string> read_standard_input_line() {
  std::string line;
  return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
}

void write_to_standard_output(std::string_view text) {
  if (!os::write_to_stream(stdout, text) && errno != EPIPE)
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
}

void silence_standard_error() { silenced = true; }

void write_to_standard_error(std::string_view text) { draw_on_standard_error(for_terminal(text)); }

void draw_on_standard_error(std::string_view text) {
  if (silenced) return;
  if (const ErrorStream* stream = redirection) return stream->write(text);
  os::write_to_stream(stderr, text);
}

void redirect_standard_error(const ErrorStream* stream) { redirection = stream; }

std::optional<std::size_t> terminal_columns() {
  const ErrorStream* stream = redirection;
  return stream == nullptr || stream->is_terminal() ? os::terminal_columns() : std::nullopt;
}

NoticeFilter::NoticeFilter(Show show) : show_(show), earlier_(std::exchange(notice_filter, this)) {}
NoticeFilter::~NoticeFilter() { notice_filter = earlier_; }

void notice(std::string_view text) {
  if (notice_filter == nullptr || notice_filter->passes(text))
    write_to_standard_error(fmt::format("note: {}\n", on_one_line(text)));
}

}  // namespace rollick
