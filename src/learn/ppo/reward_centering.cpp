#include "learn/ppo/reward_centering.h"

#include <algorithm>
#include <cmath>

namespace rollick {

RewardBaseline RewardCentering::update_baseline(const RewardStatistics& rollout, double gamma) {
  constexpr double kept_share = 0.9;
  Moments& ongoing = seen_.ongoing;
  Moments& terminal = seen_.terminal;
  ongoing = {ongoing.count * kept_share, ongoing.mean, 0};
  terminal = {terminal.count * kept_share, terminal.mean, 0};
  seen_.merge(rollout);
  return baseline(gamma);
}

RewardBaseline RewardCentering::baseline(double gamma) const {
  const Moments& ongoing = seen_.ongoing;
  const Moments& terminal = seen_.terminal;
  // While no action has changed the length of an episode, each kind of step may have its own mean taken off.
  if (has_same_lengths() || terminal.count == 0) return {ongoing.mean, terminal.mean};

  // Otherwise the baseline must lower the value of every state by one amount, which is potential-based shaping.
  const double value =
      (ongoing.count * ongoing.mean + terminal.count * terminal.mean) / (ongoing.count * (1 - gamma) + terminal.count);
  return {value * (1 - gamma), value};
}

double RewardCentering::update_scale(const Moments& returns) {
  returns_.merge(returns);
  return scale();
}

std::optional<ValueUnits> RewardCentering::value_units(double gamma) const {
  const auto [ongoing, terminal] = baseline(gamma);
  if (seen_.terminal.count == 0)
    return gamma < 1 ? std::optional(ValueUnits{1 / scale(), ongoing / (1 - gamma)}) : std::nullopt;
  if (!has_same_lengths()) return ValueUnits{1 / scale(), terminal};
  return ValueUnits{1 / scale(), 0, std::llround(seen_.terminated_lengths.mean), ongoing, terminal, gamma};
}

double RewardCentering::scale() const {
  constexpr double float_precision = 1e-7;  // Smaller differences between rewards are rounding.
  const double size = std::max(std::sqrt(returns_.variance() + returns_.mean * returns_.mean),
                               float_precision * std::abs(seen_.ongoing.mean));
  return size > 1e-30 ? 1 / size : 1;
}

}  // namespace rollick
