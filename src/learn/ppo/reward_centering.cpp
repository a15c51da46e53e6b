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

  // While no action has changed the length of an episode, each kind of step may have its own mean taken off.
  const bool same_lengths = seen_.terminated_lengths.squares == 0 && seen_.truncated_lengths.count == 0;
  if (same_lengths || terminal.count == 0) return {ongoing.mean, terminal.mean};

  // Otherwise the baseline must lower the value of every state by one amount, which is potential-based shaping.
  const double value =
      (ongoing.count * ongoing.mean + terminal.count * terminal.mean) / (ongoing.count * (1 - gamma) + terminal.count);
  return {value * (1 - gamma), value};
}

double RewardCentering::update_scale(const Moments& returns) {
  constexpr double float_precision = 1e-7;  // Smaller differences between rewards are rounding.
  returns_.merge(returns);
  const double size = std::max(std::sqrt(returns_.variance() + returns_.mean * returns_.mean),
                               float_precision * std::abs(seen_.ongoing.mean));
  return size > 1e-30 ? 1 / size : 1;
}

}  // namespace rollick
