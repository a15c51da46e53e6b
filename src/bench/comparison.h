#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/os/files.h"

namespace rollick {

struct Measurement {
  std::string name;
  std::string unit;
  std::vector<double> samples;  ///< One for each repeat.

  double median() const;
};

struct Comparison {
  double before;
  double change;        ///< This and `noise` are shares of `before`.
  double noise;         ///< The larger of the two ranges of samples, and at least 5%.
  std::string verdict;  ///< "better", "worse", or "same" within the noise.
};

/// What an earlier `rollick bench --json` printed.
struct Baseline {
  std::vector<Measurement> measurements;
  std::string instruction_set;
  std::vector<std::string> settings;

  /// Throws InputError.
  static Baseline read(const Path& path);

  /// Nothing, if the baseline has no such measurement.
  std::optional<Comparison> compare(const Measurement& now) const;
};

}  // namespace rollick
