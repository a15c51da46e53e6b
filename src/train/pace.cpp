#include "train/pace.h"

#include <algorithm>
#include <cmath>

namespace rollick {

Pace::Pace(const Slice& slice, const RunOptions& run, const Totals& start, double set_up_seconds)
    : slice_(slice),
      run_(run),
      start_(start),
      now_(start),
      iteration_seconds_(start.seconds / static_cast<double>(std::max<std::int64_t>(start.iterations, 1))),
      iteration_steps_(start.steps / std::max<std::int64_t>(start.iterations, 1)) {
  // However slow the set-up, the slice learns something.
  if (slice_.seconds) slice_.seconds = std::max(*slice_.seconds - set_up_seconds, *slice_.seconds / 4);
}

void Pace::add_iteration(const Totals& totals) {
  iteration_seconds_ = totals.seconds - now_.seconds;
  iteration_steps_ = totals.steps - now_.steps;
  now_ = totals;
}

bool Pace::pauses() const {
  const auto reaches = [this](auto done, const auto& all) {
    return slice_.share < 1 && all && static_cast<double>(done) >= slice_.share * static_cast<double>(*all);
  };
  return reaches(now_.steps, run_.steps) || reaches(now_.seconds, run_.seconds) ||
         (slice_.seconds && now_.iterations > start_.iterations &&
          watch_.seconds() + iteration_seconds_ / 2 >= *slice_.seconds) ||
         (slice_.steps && now_.steps - start_.steps + iteration_steps_ > *slice_.steps);
}

bool Pace::is_out_of_time() const {
  return run_.seconds && now_.seconds + iteration_seconds_ > *run_.seconds + grace();
}

std::optional<double> Pace::progress() const {
  if (!slice_.progress) return std::nullopt;
  double done = slice_.seconds ? watch_.seconds() / *slice_.seconds : 0;
  if (slice_.steps > 0)
    done = std::max(done, static_cast<double>(now_.steps - start_.steps) / static_cast<double>(*slice_.steps));
  return std::lerp(slice_.progress->first, slice_.progress->second, std::min(done, 1.0));
}

std::optional<double> Pace::seconds_left() const {
  if (slice_.seconds) return *slice_.seconds - watch_.seconds();
  return run_.seconds ? std::optional(*run_.seconds - now_.seconds) : std::nullopt;
}

double Pace::grace() const { return slice_.seconds ? std::min(1.0, *slice_.seconds / 2) : 1; }

// Snapshots take at most half a percent of the time, or a twentieth where the next iteration may well be abandoned.
bool Pace::wants_snapshot(double age, double cost) const {
  const bool is_at_risk = iteration_seconds_ > grace() / 4 || slice_.steps;
  return is_at_risk ? age > 20 * cost : age > std::max(grace(), 200 * cost);
}

}  // namespace rollick
