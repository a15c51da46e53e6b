#include "domains/proofs/logic/links.h"

#include <utility>

namespace rollick::logic {

LinkIndex::LinkIndex(const Facts& facts, std::size_t entities, std::size_t relations)
    : sources_(2 * relations), has_loop_(entities), may_loop_(relations) {
  ends_.reserve(2 * facts.all().size());  // Branches point into it.
  for (Term entity = 0; number_of(entity) < entities; ++entity) {
    for (const std::size_t side : {0U, 1U}) {
      for (const Edge& edge : facts.edges(entity, side)) {
        const Link link = link_of(edge.relation, side);
        ends_.push_back(edge.other);
        if (edge.other == entity) has_loop_[number_of(entity)] = may_loop_[link / 2] = true;
        if (branches_.size() == branch_starts_.back() || branches_.back().link != link) {
          branches_.push_back({&ends_.back(), 0, link});
          sources_[link].push_back(entity);
        }
        ++branches_.back().count;
      }
    }
    std::ranges::sort(std::span(branches_).subspan(branch_starts_.back()), {}, &Branch::link);
    branch_starts_.push_back(static_cast<std::uint32_t>(branches_.size()));
  }
}

std::vector<OpenQuery> LinkIndex::plausible_queries() const {
  std::vector<std::vector<Link>> suggested(links());
  std::vector<std::size_t> together(links());
  for (Link link = 0; link < links(); ++link) {
    std::vector<Link>& others = suggested[link];
    for (const Term entity : sources(link)) {
      for (const Branch& branch : branches(entity)) {
        if (branch.link % 2 == 0 && together[branch.link]++ == 0) others.push_back(branch.link);
      }
    }
    std::erase_if(others, [&](Link other) { return 10 * std::exchange(together[other], 0) < sources(link).size(); });
  }
  std::vector<OpenQuery> queries;
  std::vector<Term> asked_by(links(), -1);
  for (Term entity = 0; number_of(entity) < entities(); ++entity) {
    const std::size_t first = queries.size();
    for (const Branch& branch : branches(entity)) {
      for (const Link link : suggested[branch.link]) {
        if (std::exchange(asked_by[link], entity) != entity) queries.push_back({entity, link});
      }
    }
    std::ranges::sort(std::span(queries).subspan(first));
  }
  return queries;
}

}  // namespace rollick::logic
