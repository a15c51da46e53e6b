#pragma once

#include <array>
#include <string_view>

#include "core/profiler.h"

namespace rollick {

/// In Activity's order.
inline constexpr std::array<std::string_view, 8> activity_names{"env",        "inference", "search",  "learning",
                                                                "evaluation", "saving",    "waiting", "setup"};

inline std::string_view name_of(Activity activity) { return activity_names[static_cast<std::size_t>(activity)]; }

/// The time of a profile's leaf zones, by activity. All that an evaluation does counts as evaluation.
class Breakdown {
 public:
  explicit Breakdown(const Profile& profile);

  /// Summed over the threads.
  double seconds(Activity activity) const { return seconds_[static_cast<std::size_t>(activity)]; }

  /// Of all the threads' time.
  double share(Activity activity) const { return seconds(activity) / total_; }
  double accounted_share() const;

  /// Of the time in which the main thread trained, and did not wait.
  double share_of_work(Activity activity) const;

  /// Of evaluation's time.
  double env_share_of_evaluation() const { return env_in_evaluation_ / seconds(Activity::evaluation); }

 private:
  void add(const ZoneProfile& zone, bool evaluating);

  std::array<double, activity_names.size()> seconds_{};
  std::array<double, activity_names.size()> on_main_{};
  double env_in_evaluation_ = 0;
  double total_;
};

}  // namespace rollick
