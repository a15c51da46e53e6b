#include "train/schedule_clock.h"

#include <algorithm>

namespace rollick {

double ScheduleClock::progress(std::int64_t steps) const {
  if (measured_) return (static_cast<double>(steps) - measured_->first) / measured_->steps;
  return run_.schedule_steps ? static_cast<double>(steps) / static_cast<double>(*run_.schedule_steps) : 0;
}

void ScheduleClock::add_iteration(std::int64_t steps, double seconds) {
  if (measured_ || run_.schedule_steps || !run_.seconds) return;
  const Mark now{static_cast<double>(steps), seconds};
  if (seconds < 0.05 * *run_.seconds) warmed_up_ = now;
  if (seconds < 0.1 * *run_.seconds) return;
  const double rate = (now.steps - warmed_up_.steps) / (seconds - warmed_up_.seconds);
  measured_ = {now.steps, std::max(1.0, rate * (*run_.seconds - seconds))};
}

void ScheduleClock::save(Archive& archive) const {
  if (measured_) archive.put_value("run.schedule_span", *measured_);
}

void ScheduleClock::load(const Archive& archive) {
  if (archive.has("run.schedule_span")) measured_ = archive.value<Span>("run.schedule_span");
}

}  // namespace rollick
