#include "report/progress.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace rollick {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

}  // namespace

std::string describe(const Status& status) {
  std::string text =
      (status.strength.empty() ? "" : status.strength + " | ") + abbreviated(static_cast<double>(status.steps));
  if (status.total_steps) text += " of " + abbreviated(static_cast<double>(*status.total_steps));
  text += fmt::format(" steps | {} steps/s", abbreviated(status.steps_per_second));
  if (status.strength.empty()) text += " | return " + (status.mean_return ? as_return(*status.mean_return) : "-");
  if (status.stage) text += fmt::format(" | stage {}/{}", status.stage->number, status.stage->count);
  if (status.stage && status.stage->success) text += fmt::format(" at {:.0f}%", 100 * *status.stage->success);
  if (status.gpu) text += " | GPU " + as_bytes(status.gpu->memory);
  if (status.gpu && status.gpu->utilization) text += fmt::format(" at {:.0f}%", 100 * *status.gpu->utilization);
  if (status.seconds_left) text += fmt::format(" | {} left", as_duration(std::max(0.0, *status.seconds_left)));
  return text;
}

Progress::~Progress() {
  if (line_open_) draw_on_standard_error(clear_line);
}

void Progress::show(const std::string& line) {
  const double now = watch_.seconds();
  if (const std::optional<std::size_t> columns = terminal_columns()) {
    draw_on_standard_error(std::string(clear_line) + on_one_line(line).substr(0, *columns - 1));
    line_open_ = true;
    next_ = now + 0.1;
  } else {
    write_to_standard_error(line + "\n");
    next_ = now + std::clamp(now / 4, 1.0, 60.0);
  }
}

}  // namespace rollick
