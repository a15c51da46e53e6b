#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/os/files.h"

namespace rollick {

struct CurvePoint {
  double step = 0;
  double seconds = 0;
  double value = 0;
};

/// A series of any length in bounded memory: whenever it fills, neighbours are averaged in pairs.
class Curve {
 public:
  explicit Curve(std::size_t max_points) : max_points_(max_points) {}

  void add(const CurvePoint& point);

  /// At most `max_points`. The last is the last one added, as it was.
  std::vector<CurvePoint> points() const;

 private:
  std::size_t max_points_;
  std::vector<CurvePoint> sums_;  ///< Each of `group_` points, but the last may have fewer.
  std::size_t group_ = 1;
  std::size_t added_ = 0;
  CurvePoint last_;
};

struct Curves {
  std::map<std::string, Curve> by_name;  ///< Of the first 64 names.
  std::int64_t steps = 0;                ///< This and `seconds` are from the last row.
  double seconds = 0;
  std::size_t damaged_rows = 0;  ///< Not counting a last line that is still being written.
};

/// Reads metrics.jsonl, which may be growing, torn or missing. Throws InputError if it is there but cannot be read.
Curves read_curves(const Path& path, std::size_t max_points);

}  // namespace rollick
