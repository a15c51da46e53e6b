#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/options.h"

namespace rollick {

inline constexpr std::size_t max_sweep_trials = 100'000;

/// The settings that a sweep tries, as key=value texts.
struct SweepSpace {
  /// Each of `words` is key=value, key=a,b,... or a range: key=LOW..HIGH or key=log:LOW..HIGH. With no `samples`, the
  /// points are all combinations. Otherwise they are that many distinct draws, or as many as there are.
  /// Throws InputError.
  static SweepSpace expand(const std::vector<std::string>& words, const Options& options, std::size_t samples,
                           std::uint64_t seed);

  std::vector<std::string> fixed;
  std::vector<std::string> range_ends;  ///< To check, so that a bad range is refused whatever is drawn from it.
  std::vector<std::vector<std::string>> points;
};

}  // namespace rollick
