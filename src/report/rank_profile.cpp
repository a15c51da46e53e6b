#include "report/rank_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.h"
#include "core/text.h"

namespace rollick {
namespace {

/// The others wait for the slowest rank, so it waits least.
std::size_t slowest_of(const std::vector<RankProfile>& ranks) {
  const auto waits_less = [](const RankProfile& a, const RankProfile& b) {
    return a.traffic.seconds < b.traffic.seconds;
  };
  return static_cast<std::size_t>(std::min_element(ranks.begin(), ranks.end(), waits_less) - ranks.begin());
}

}  // namespace

std::string ranks_line(const std::vector<RankProfile>& ranks, double seconds) {
  double mean = 0;
  for (const RankProfile& rank : ranks) mean += rank.traffic.seconds / static_cast<double>(ranks.size());
  const std::size_t slowest = slowest_of(ranks);
  return fmt::format(
      "  That is rank 0 of {}. Communication, with its waits, took {} ({:.0f}%) on average\n"
      "    the slowest is rank {}, on {}, where it took {}\n",
      ranks.size(), as_duration(mean), 100 * mean / seconds, slowest, ranks[slowest].host,
      as_duration(ranks[slowest].traffic.seconds));
}

std::string ranks_json(const std::vector<RankProfile>& ranks) {
  const auto of_kind = [](const Traffic::Kind& kind) { return Json{{"calls", kind.calls}, {"bytes", kind.bytes}}; };
  Json each = Json::array();
  for (const auto& [host, traffic] : ranks) {
    each.push_back({{"host", host},
                    {"communication_seconds", traffic.seconds},
                    {"sums", of_kind(traffic.sums)},
                    {"gathers", of_kind(traffic.gathers)},
                    {"saves", of_kind(traffic.saves)}});
  }
  return to_text({{"slowest", slowest_of(ranks)}, {"each", each}});
}

}  // namespace rollick
