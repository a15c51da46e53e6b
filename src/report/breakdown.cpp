#include "report/breakdown.h"

#include <numeric>

namespace rollick {

Breakdown::Breakdown(const Profile& profile) : total_(profile.seconds * static_cast<double>(profile.threads)) {
  for (const ZoneProfile& zone : profile.root.children) add(zone, false);
}

void Breakdown::add(const ZoneProfile& zone, bool evaluating) {
  evaluating = evaluating || zone.activity == Activity::evaluation;
  for (const ZoneProfile& child : zone.children) add(child, evaluating);
  if (!zone.children.empty()) return;
  const auto index = static_cast<std::size_t>(evaluating ? Activity::evaluation : zone.activity);
  seconds_[index] += zone.self_seconds;
  if (zone.activity != Activity::waiting && zone.activity != Activity::setup)
    on_main_[index] += zone.self_seconds_on_main;
  if (evaluating && zone.activity == Activity::env) env_in_evaluation_ += zone.self_seconds;
}

double Breakdown::accounted_share() const { return std::accumulate(seconds_.begin(), seconds_.end(), 0.0) / total_; }

double Breakdown::share_of_work(Activity activity) const {
  const double work = std::accumulate(on_main_.begin(), on_main_.end(), 0.0);
  return work > 0 ? on_main_[static_cast<std::size_t>(activity)] / work : 0;
}

}  // namespace rollick
