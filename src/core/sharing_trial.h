#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

namespace rollick {

/// Decides whether brief work that comes again and again is shared among threads. Sharing moves data between the cores'
/// caches, at a cost that differs widely between machines, so it times both ways now and then. Both give the same
/// result.
class SharingTrial {
 public:
  bool shares() const { return calls_ < 2 * window ? calls_ < window : shared_won_; }

  /// The time of the work, done as `shares` said.
  void add(double seconds) {
    const std::size_t call = calls_++;
    if (call < 2 * window && call % window > 0) seconds_[call / window] += seconds;  // The first call moves the data.
    const auto [shared, alone] = seconds_;
    if (calls_ == period_ || (calls_ == window && shared > surely_worth_sharing * (window - 1))) {
      *this = {};
    } else if (calls_ == 2 * window) {
      shared_won_ = shared < alone;
      const double loss = std::abs(shared - alone) / std::max(std::min(shared, alone), 1e-9);
      period_ = static_cast<std::size_t>(std::clamp(loss * window / most_lost, 64.0, 10'000.0));
    }
  }

 private:
  static constexpr std::size_t window = 5;
  static constexpr double surely_worth_sharing = 1e-3;  ///< Seconds.
  static constexpr double most_lost = 0.01;             ///< The share of the time that trying the slower way may cost.

  std::size_t calls_ = 0;
  std::size_t period_ = 0;
  std::array<double, 2> seconds_{};  ///< Shared, and alone.
  bool shared_won_ = true;
};

}  // namespace rollick
