#include "domains/proofs/mining/path_rules.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include "core/bytes.h"
#include "core/hash.h"
#include "core/seeds.h"
#include "core/text.h"
#include "core/work_limit.h"
#include "domains/proofs/logic/golden_order.h"
#include "domains/proofs/mining/path_sampler.h"

namespace rollick::logic {
namespace {

/// What a round of mining may take.
struct Budget {
  Budget(double effort, const LinkIndex& index, std::size_t all_facts) {
    const auto scaled = [effort](double usual, double power) {
      return static_cast<std::size_t>(std::ceil(usual * std::pow(effort, power)));
    };
    // A graph with few relations can afford more for each.
    const double share =
        std::clamp(static_cast<double>(all_facts) / static_cast<double>(index.links()) / 500, 1.0, 16.0);
    facts = scaled(500 * share, 0.7);
    width = scaled(2000, 0.3);
    chains = scaled(1500 * share, 0.3);
    work = scaled(20'000, 0.7);
  }

  std::size_t facts;   ///< This and `chains` are for each relation.
  std::size_t width;   ///< Of a PathSampler.
  std::size_t chains;  ///< Those that are counted.
  std::size_t work;    ///< For counting one chain.
};

struct Suggestion {
  Chain chain;
  Relation head;
  RuleCounts counts{};
  double work = 0;  ///< Of applying the rule to one entity, from its dearer end.
};

struct ChainHash {
  std::size_t operator()(const Chain& chain) const { return hash_of(bytes_of(chain.links())); }
};

/// Whole numbers, so that their sums do not depend on the threads.
struct Sightings {
  std::uint64_t facts = 0;
  std::uint64_t merit = 0;
};

using SightingTable = std::unordered_map<Chain, Sightings, ChainHash>;

/// Counts a chain for all its heads at once. Returns whether it was followed from every entity.
bool count_chain(std::span<Suggestion> alike, const LinkIndex& index, std::size_t work, ChainWalker& walker) {
  // The end with more entities gives the finer sample.
  const Chain& forward = alike[0].chain;
  const std::array chains{forward, forward.reversed()};
  const std::array sources{index.sources(chains[0].room[0]), index.sources(chains[1].room[0])};
  const std::size_t side = sources[1].size() > sources[0].size() ? 1 : 0;
  const std::span links = chains[side].links();
  const GoldenOrder order(sources[side].size());
  constexpr std::size_t least_starts = 16;
  walker.work = 0;
  walker.work_limit = 10 * work;
  std::size_t starts = 0;
  for (; starts < sources[side].size() && walker.work < (starts < least_starts ? walker.work_limit : work); ++starts) {
    const Term start = sources[side][order[starts]];
    walker.start(start);
    std::size_t depth = 0;
    while (depth + 1 < links.size() && walker.extend(depth, links[depth])) ++depth;
    const std::span ends = depth + 1 < links.size() ? std::span<const Term>() : walker.ends(depth, links[depth]);
    if (ends.empty()) continue;
    for (Suggestion& each : alike) {
      const std::span truths = index.ends(start, link_of(each.head, side));
      each.counts.predicted += ends.size();
      each.counts.support += static_cast<std::uint64_t>(
          truths.size() > 16 * ends.size()
              ? std::ranges::count_if(ends, [&](Term end) { return std::ranges::binary_search(truths, end); })
              : std::ranges::count_if(truths, [&](Term truth) { return walker.is_end(truth); }));
    }
  }
  const bool is_too_wide = starts == 1 && walker.work >= walker.work_limit;
  for (Suggestion& each : alike) {
    each.work = is_too_wide ? INFINITY
                            : static_cast<double>(walker.work * sources[side].size()) /
                                  static_cast<double>(starts * sources[1 - side].size());
  }
  return starts == sources[side].size() && walker.work < walker.work_limit;
}

/// Adds the chains that the table has for a relation, as many as the budget allows. Returns whether that is all.
bool add_suggestions(const SightingTable& table, Relation head, std::size_t least_facts, std::size_t most,
                     std::vector<Suggestion>& suggestions) {
  std::vector<std::pair<std::uint64_t, Chain>> best;
  for (const auto& [chain, sightings] : table) {
    if (sightings.facts >= least_facts && chain != Chain{1, {link_of(head, 0)}})
      best.emplace_back(sightings.merit, chain);
  }
  std::ranges::sort(best, std::greater());
  for (std::size_t i = 0; i < std::min(best.size(), most); ++i) suggestions.push_back({best[i].second, head});
  return best.size() <= most;
}

}  // namespace

std::optional<PathMiner::Result> PathMiner::mine(double effort, const std::function<bool()>& gives_up) const {
  const Budget budget(effort, index_, facts_.all().size());
  std::atomic<bool> is_exhaustive = true;
  const auto report = [&](const char* work, std::size_t done, std::size_t all) {
    if (options_.progress)
      options_.progress(fmt::format("{}, up to {} facts a relation: {}%", work,
                                    with_commas(static_cast<std::int64_t>(budget.facts)), 100 * done / all));
  };

  std::vector<Suggestion> suggestions;
  std::vector<PathSampler> samplers(threads_.size(), PathSampler(index_, options_.length, budget.width));
  for (Relation head = 0; 2 * number_of(head) < index_.links(); ++head) {
    const std::span facts = facts_.of(head);
    if (facts.empty()) continue;
    const GoldenOrder order(facts.size());
    std::vector<SightingTable> tables(threads_.size());
    threads_.for_each(std::min(facts.size(), budget.facts), [&](std::size_t index, std::size_t thread) {
      stop_if_asked();
      if (gives_up()) return;
      if (thread == 0) report("finding paths", number_of(head), index_.links() / 2);
      const Atom& fact = facts[order[index]];
      Random random = generator(number_of(head), index, Purpose::shuffling);
      for (const auto& [chain, probability] : samplers[thread].between(fact.terms[0], fact.terms[1], random)) {
        Sightings& sightings = tables[thread][chain];
        ++sightings.facts;
        sightings.merit += static_cast<std::uint64_t>(1e6F * std::sqrt(probability)) >> (2 * chain.length);
      }
    });
    if (gives_up()) return std::nullopt;
    for (const SightingTable& table : std::span(tables).subspan(1)) {
      for (const auto& [chain, sightings] : table) {
        Sightings& total = tables[0][chain];
        total = {total.facts + sightings.facts, total.merit + sightings.merit};
      }
    }
    if (!add_suggestions(tables[0], head, std::min<std::uint64_t>(options_.min_support, 2), budget.chains,
                         suggestions) ||
        facts.size() > budget.facts)
      is_exhaustive = false;
  }

  std::ranges::stable_sort(suggestions, {}, &Suggestion::chain);
  std::vector<std::span<Suggestion>> groups;
  for (std::size_t first = 0, end = 0; first < suggestions.size(); first = end) {
    while (end < suggestions.size() && suggestions[end].chain == suggestions[first].chain) ++end;
    groups.push_back(std::span(suggestions).subspan(first, end - first));
  }
  std::vector<ChainWalker> walkers(threads_.size(), ChainWalker(index_));
  std::atomic<std::size_t> done = 0;
  threads_.for_each(groups.size(), [&](std::size_t group, std::size_t thread) {
    stop_if_asked();
    if (gives_up()) return;
    if (!count_chain(groups[group], index_, budget.work, walkers[thread])) is_exhaustive = false;
    if (++done; thread == 0) report("counting paths", done, groups.size());
  });
  if (done < groups.size()) return std::nullopt;

  Result result{{}, is_exhaustive && std::ranges::none_of(samplers, &PathSampler::has_sampled)};
  for (const Suggestion& each : suggestions) {
    // A weak rule that leads through hubs would take most of the time of ranking, and say little. A strong one may
    // take several passes over all the facts.
    const double confidence = each.counts.confidence();
    const double affordable_work =
        1000 + std::max(20'000 * confidence, confidence < 0.2 ? 0 : 8 * static_cast<double>(facts_.all().size()));
    if (!options_.keeps(each.counts) || each.work > affordable_work) continue;
    result.rules.emplace_back(rule_of_chain(each.chain, each.head)).counts = each.counts;
  }
  return result;
}

}  // namespace rollick::logic
