#include "domains/proofs/logic/mining.h"

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <unordered_map>

#include "core/os/system.h"
#include "core/text.h"
#include "core/work_limit.h"

namespace rollick::logic {
namespace {

/// A body. Each link, 1 + 2 * relation + the side that it starts from, has this many bits, and the last is lowest.
using Chain = std::uint64_t;
constexpr int link_bits = 21;

struct ChainCounts {
  std::uint64_t pairs = 0;
  std::map<Relation, std::uint64_t> support{};
};

using ChainTable = std::unordered_map<Chain, ChainCounts>;

/// For each entity, the walks of this length that start there.
std::vector<double> walks_of(const Graph& graph, std::size_t length) {
  std::vector<double> walks(graph.names.entities.size(), 1);
  for (std::size_t step = 0; step < length; ++step) {
    std::vector<double> longer(walks.size());
    for (const Atom& fact : graph.train.all()) {
      longer[number_of(fact.terms[0])] += walks[number_of(fact.terms[1])];
      longer[number_of(fact.terms[1])] += walks[number_of(fact.terms[0])];
    }
    walks = std::move(longer);
  }
  return walks;
}

class alignas(cache_line) ChainCounter {
 public:
  ChainCounter(const Graph& graph, std::size_t length)
      : facts_(graph.train), length_(length), is_tail_(graph.names.entities.size()) {}

  void count_from(Term start) {
    ends_.clear();
    visited_[0] = start;
    extend(0, 0);
    std::sort(ends_.begin(), ends_.end());
    ends_.erase(std::unique(ends_.begin(), ends_.end()), ends_.end());
    const std::span heads = facts_.edges(start, 0);
    for (const Edge& edge : heads) is_tail_[number_of(edge.other)] = true;
    ChainCounts* counts = nullptr;
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      const auto [chain, end] = ends_[i];
      if (i == 0 || chain != ends_[i - 1].first) counts = &table[chain];
      ++counts->pairs;
      if (!is_tail_[number_of(end)]) continue;
      for (const Edge& edge : heads) {
        if (edge.other == end) ++counts->support[edge.relation];
      }
    }
    for (const Edge& edge : heads) is_tail_[number_of(edge.other)] = false;
  }

  ChainTable table;

 private:
  void extend(Chain chain, std::size_t links) {
    const std::span earlier = std::span(visited_).first(links + 1);
    for (const std::size_t side : {0U, 1U}) {
      for (const Edge& edge : facts_.edges(visited_[links], side)) {
        if (std::ranges::find(earlier, edge.other) != earlier.end()) continue;
        const Chain longer = chain << link_bits | (1 + 2 * number_of(edge.relation) + side);
        ends_.emplace_back(longer, edge.other);
        if (links + 1 == length_) continue;
        visited_[links + 1] = edge.other;
        extend(longer, links + 1);
      }
    }
  }

  const Facts& facts_;
  std::size_t length_;
  std::vector<bool> is_tail_;
  std::array<Term, 3> visited_{};
  std::vector<std::pair<Chain, Term>> ends_;
};

Rule rule_of_chain(Chain chain, Relation relation, const RuleCounts& counts) {
  std::vector<Chain> links;
  for (; chain != 0; chain >>= link_bits) links.insert(links.begin(), (chain & ((1U << link_bits) - 1)) - 1);
  const auto place = [&](std::size_t i) {
    return variable(first_rule_variable + (i == 0 ? 0 : (i == links.size() ? 1 : i + 1)));
  };
  Rule rule{{relation, {place(0), place(links.size())}}, {}, counts};
  for (std::size_t i = 0; i < links.size(); ++i)
    rule.body.push_back({static_cast<Relation>(links[i] / 2), {place(i + links[i] % 2), place(i + 1 - links[i] % 2)}});
  return rule;
}

}  // namespace

std::size_t usual_length(const Graph& graph) {
  const std::vector<double> walks = walks_of(graph, 3);
  return std::reduce(walks.begin(), walks.end()) <= 1000 * static_cast<double>(graph.train.all().size()) ? 3 : 2;
}

std::vector<Rule> mine_rules(const Graph& graph, const MiningOptions& options, ThreadPool& threads) {
  const std::size_t length = options.length > 0 ? options.length : usual_length(graph);
  const double bytes = 64 * std::ranges::max(walks_of(graph, length)) * static_cast<double>(threads.size());
  if (bytes > usable_memory())
    throw InputError(fmt::format("counting chains of {} facts may need {} of memory; ask for a lower length", length,
                                 as_bytes(bytes)));
  std::vector<ChainCounter> counters(threads.size(), ChainCounter(graph, length));
  threads.for_each(graph.names.entities.size(), [&](std::size_t entity, std::size_t thread) {
    stop_if_asked();
    counters[thread].count_from(static_cast<Term>(entity));
  });

  std::map<Chain, ChainCounts> all;
  for (const ChainCounter& counter : counters) {
    for (const auto& [chain, counts] : counter.table) {
      ChainCounts& total = all[chain];
      total.pairs += counts.pairs;
      for (const auto& [relation, support] : counts.support) total.support[relation] += support;
    }
  }
  std::vector<Rule> rules;
  for (const auto& [chain, counts] : all) {
    for (const auto& [relation, support] : counts.support) {
      const RuleCounts own{counts.pairs, support};
      if (support < options.min_support || own.confidence() < options.min_confidence) continue;
      Rule rule = rule_of_chain(chain, relation, own);
      if (rule.body != std::vector{rule.head}) rules.push_back(std::move(rule));
    }
  }
  std::ranges::stable_sort(rules, std::greater(),
                           [](const Rule& rule) { return rule.counts.value_or(RuleCounts{}).smoothed_confidence(); });
  return rules;
}

}  // namespace rollick::logic
