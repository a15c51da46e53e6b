#include "domains/proofs/mining/constant_rules.h"

#include <fmt/format.h>

#include <utility>

#include "core/work_limit.h"

namespace rollick::logic {
namespace {

constexpr std::size_t hub_degree = 1000;

/// Something that is true of an entity X: its link leads to a constant, to any entity, or back to X.
struct Property {
  static constexpr Term any = variable(first_rule_variable + 1);
  static constexpr Term itself = variable(first_rule_variable);

  Atom atom() const { return atom_of(itself, link, end); }

  Link link;
  Term end;
  std::vector<Term> holders{};  ///< Those that are no hubs.
};

struct Properties {
  explicit Properties(const LinkIndex& index) : of_entity(index.entities()) {
    std::vector<bool> is_hub(index.entities());
    for (Term entity = 0; number_of(entity) < index.entities(); ++entity) {
      std::size_t degree = 0;
      for (const Branch& branch : index.branches(entity)) degree += branch.count;
      is_hub[number_of(entity)] = degree > hub_degree;
    }
    const auto add = [&](Link link, Term end, std::span<const Term> holders) {
      Property& property = all.emplace_back(Property{link, end});
      for (const Term holder : holders) {
        if (is_hub[number_of(holder)]) continue;
        property.holders.push_back(holder);
        if (end != Property::itself) of_entity[number_of(holder)].push_back(static_cast<std::uint32_t>(all.size() - 1));
      }
    };
    for (Link link = 0; link < index.links(); ++link) add(link, Property::any, index.sources(link));
    for (Link link = 0; link < index.links(); link += 2) {
      std::vector<Term> looping;
      std::ranges::copy_if(index.sources(link), std::back_inserter(looping),
                           [&](Term entity) { return std::ranges::binary_search(index.ends(entity, link), entity); });
      add(link, Property::itself, looping);
    }
    for (Term entity = 0; number_of(entity) < index.entities(); ++entity) {
      for (const Branch& branch : index.branches(entity)) {
        if (branch.count > 1) add(inverse(branch.link), entity, branch.ends());
      }
    }
  }

  std::vector<Property> all;                          ///< Those with any end come first, in the order of their links.
  std::vector<std::vector<std::uint32_t>> of_entity;  ///< Those that may be a body.
};

struct Found {
  static constexpr std::uint32_t no_body = ~0U;

  std::uint32_t body;
  std::uint32_t support;
  float merit;
};

/// Finds the bodies for heads, on one thread.
class BodyFinder {
 public:
  BodyFinder(const Properties& properties, const MiningOptions& options)
      : properties_(properties), options_(options), supports_(properties.all.size()) {}

  std::vector<Found> bodies_for(std::size_t index) {
    const Property& head = properties_.all[index];
    if (head.end == Property::any || head.holders.size() < options_.min_support) return {};
    seen_.clear();
    for (const Term holder : head.holders) {
      for (const std::uint32_t body : properties_.of_entity[number_of(holder)]) {
        if (supports_[body]++ == 0) seen_.push_back(body);
      }
    }
    const RuleCounts prior{properties_.all[head.link].holders.size(), head.holders.size()};
    std::vector<Found> found;
    for (const std::uint32_t body : seen_) {
      const RuleCounts counts{properties_.all[body].holders.size(), std::exchange(supports_[body], 0)};
      // A rule that is always right predicts nothing that the graph lacks.
      if (!options_.keeps(counts) || counts.support == counts.predicted || body == head.link) continue;
      const double weight = counts.smoothed_confidence() * (is_variable(properties_.all[body].end) ? loose_weight : 1);
      found.push_back({body, static_cast<std::uint32_t>(counts.support),
                       static_cast<float>(weight * static_cast<double>(counts.support))});
    }
    // A head keeps one body for each of its facts, so the rules grow as the graph does. More rank no better.
    std::ranges::stable_sort(found, std::greater(), &Found::merit);
    found.resize(std::min(found.size(), head.holders.size()));
    if (!is_variable(head.end) && options_.keeps(prior))
      found.push_back({Found::no_body, static_cast<std::uint32_t>(prior.support), 0});
    found.shrink_to_fit();
    return found;
  }

 private:
  const Properties& properties_;
  const MiningOptions& options_;
  std::vector<std::uint32_t> supports_;
  std::vector<std::uint32_t> seen_;
};

}  // namespace

std::vector<Rule> constant_rules(const LinkIndex& index, const MiningOptions& options, ThreadPool& threads) {
  const Properties properties(index);
  std::vector<BodyFinder> finders(threads.size(), BodyFinder(properties, options));
  std::vector<std::vector<Found>> found(properties.all.size());
  std::atomic<std::size_t> done = 0;
  threads.for_each(found.size(), [&](std::size_t head, std::size_t thread) {
    stop_if_asked();
    found[head] = finders[thread].bodies_for(head);
    if (++done % 256 == 0 && thread == 0 && options.progress)
      options.progress(fmt::format("rules with constants: {}%", 100 * done / found.size()));
  });
  std::vector<Rule> rules;
  for (std::size_t head = 0; head < found.size(); ++head) {
    for (const Found& each : found[head]) {
      const bool has_body = each.body != Found::no_body;
      const Property& body = properties.all[has_body ? each.body : properties.all[head].link];
      rules.push_back({properties.all[head].atom(), has_body ? std::vector{body.atom()} : std::vector<Atom>(),
                       RuleCounts{body.holders.size(), each.support}});
    }
  }
  return rules;
}

}  // namespace rollick::logic
