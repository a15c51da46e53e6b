#include "domains/proofs/mining/mining.h"

#include "core/os/system.h"
#include "domains/proofs/mining/constant_rules.h"
#include "domains/proofs/mining/path_rules.h"

namespace rollick::logic {
namespace {

/// Each round starts afresh with larger samples, and the last that ends in time counts.
std::vector<Rule> path_rules_in_time(const PathMiner& miner, double seconds, const Stopwatch& watch) {
  constexpr double most_effort = 64;
  PathMiner::Result best;
  for (double effort = 1.0 / 64;;) {
    const double before = watch.seconds();
    const bool is_first = effort == 1.0 / 64;
    std::optional<PathMiner::Result> result =
        miner.mine(effort, [&] { return !is_first && watch.seconds() > seconds; });
    if (!result) break;
    best = std::move(*result);
    const double growth = std::min(8.0, 0.7 * (seconds - watch.seconds()) / (watch.seconds() - before));
    if (best.is_exhaustive || growth < 1.3 || effort == most_effort) break;
    effort = std::min(effort * growth, most_effort);
  }
  return std::move(best.rules);
}

}  // namespace

std::vector<Rule> mine_rules(const Graph& graph, const MiningOptions& given, ThreadPool& threads) {
  const Stopwatch watch;
  const LinkIndex index(graph.train, graph.names.entities.size(), graph.names.relations.size());
  MiningOptions options = given;
  if (options.length == 0) options.length = graph.is_sparse() ? 5 : 3;
  std::vector<Rule> with_constants = options.constants ? constant_rules(index, options, threads) : std::vector<Rule>();
  const PathMiner miner(graph.train, index, options, threads);
  constexpr double writing_seconds = 2e-6;  // For each rule.
  const double reserve = writing_seconds * static_cast<double>(with_constants.size());
  std::vector<Rule> rules = options.seconds ? path_rules_in_time(miner, *options.seconds - reserve, watch)
                                            : miner.mine(1, [] { return false; }).value_or(PathMiner::Result()).rules;
  std::ranges::move(with_constants, std::back_inserter(rules));
  std::ranges::stable_sort(rules, std::greater(), [](const Rule& rule) { return rule.weight(); });
  return rules;
}

}  // namespace rollick::logic
