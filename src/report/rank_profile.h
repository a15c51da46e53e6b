#pragma once

#include <string>
#include <vector>

namespace rollick {

/// What one rank has sent.
struct Traffic {
  struct Kind {
    double calls = 0;
    double bytes = 0;
  };

  double seconds = 0;  ///< With the waits for slower ranks.
  Kind sums{};
  Kind gathers{};
  Kind saves{};
};

struct RankProfile {
  std::string host;
  Traffic traffic;
};

/// A line of the table that ends a run of so many seconds; and the value of "ranks" in profile.json.
std::string ranks_line(const std::vector<RankProfile>& ranks, double seconds);
std::string ranks_json(const std::vector<RankProfile>& ranks);

}  // namespace rollick
