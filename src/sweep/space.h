#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/options.h"
#include "rollick/random.h"

namespace rollick {

inline constexpr std::size_t max_sweep_trials = 100'000;

/// The values that a search may give one option.
struct Axis {
  /// `word` is key=value, key=a,b,... or a range: key=LOW..HIGH or key=log:LOW..HIGH. Throws InputError.
  static Axis read(const std::string& word, const Options& options);

  std::string draw(Random& random) const;

  /// Its values, or the ends of its range. If the option takes these, it takes any that is drawn.
  std::vector<std::string> extremes() const;

  std::string name;
  std::vector<std::string> values{};  ///< Empty for a range.
  double low = 0;
  double high = 0;
  bool logarithmic = false;
  bool whole = false;
};

/// The settings that a sweep tries, as key=value texts.
struct SweepSpace {
  /// Each of `words` is an Axis. With no `samples`, the points are all combinations. Otherwise they are that many
  /// distinct draws, or as many as there are.
  /// Throws InputError.
  static SweepSpace expand(const std::vector<std::string>& words, const Options& options, std::size_t samples,
                           std::uint64_t seed);

  std::vector<std::string> fixed;
  std::vector<std::string> range_ends;  ///< To check, so that a bad range is refused whatever is drawn from it.
  std::vector<std::vector<std::string>> points;
};

}  // namespace rollick
