#include "domains/proofs/logic/chains.h"

#include <utility>

namespace rollick::logic {

Chain Chain::reversed() const {
  Chain other;
  for (std::size_t i = length; i-- > 0;) other.push_back(inverse(room[i]));
  return other;
}

Rule rule_of_chain(const Chain& chain, Relation head) {
  const auto place = [&](std::size_t i) {
    return variable(first_rule_variable + (i == 0 ? 0 : (i == chain.length ? 1 : i + 1)));
  };
  Rule rule{{head, {place(0), place(chain.length)}}};
  for (std::size_t i = 0; i < chain.length; ++i) rule.body.push_back(atom_of(place(i), chain.room[i], place(i + 1)));
  return rule;
}

std::optional<Chain> chain_of_rule(const Rule& rule) {
  if (rule.head.constants() > 0) return std::nullopt;
  Chain chain;
  std::array<Term, max_atoms + 1> visited{rule.head.terms[0]};
  for (unsigned used = 0; chain.length < rule.body.size();) {
    const Term at = visited[chain.length];
    std::size_t i = 0;
    while (i < rule.body.size() && ((used >> i & 1) != 0 || std::ranges::count(rule.body[i].terms, at) == 0)) ++i;
    if (i == rule.body.size()) return std::nullopt;
    const std::size_t side = rule.body[i].terms[0] == at ? 0 : 1;
    const Term next = rule.body[i].terms[1 - side];
    if (!is_variable(next) || std::ranges::count(std::span(visited).first(chain.length + 1), next) > 0)
      return std::nullopt;
    used |= 1U << i;
    chain.push_back(link_of(rule.body[i].relation, side));
    visited[chain.length] = next;
  }
  return visited[chain.length] == rule.head.terms[1] ? std::optional(chain) : std::nullopt;
}

void ChainWalker::start(Term entity) { walks_[0].assign(1, {entity, 0}); }

std::span<const Term> ChainWalker::trace(std::size_t depth, std::uint32_t walk) {
  for (std::size_t i = 0; i <= depth; ++i) {
    trace_[i] = walks_[depth - i][walk].entity;
    walk = walks_[depth - i][walk].parent;
  }
  return std::span(trace_).first(depth + 1);
}

bool ChainWalker::extend(std::size_t depth, Link link) {
  std::vector<Place>& longer = walks_[depth + 1];
  longer.clear();
  for (std::uint32_t walk = 0; walk < walks_[depth].size() && work < work_limit; ++walk) {
    const std::span next = index_.ends(walks_[depth][walk].entity, link);
    work += 1 + next.size();
    if (next.empty()) continue;
    const std::span earlier = trace(depth, walk);
    for (const Term entity : next) {
      if (std::ranges::find(earlier, entity) == earlier.end()) longer.push_back({entity, walk});
    }
  }
  return !longer.empty();
}

std::span<const Term> ChainWalker::ends(std::size_t depth, Link link) {
  if (++round_ == 0) {
    std::ranges::fill(marks_, Marks{});
    round_ = 1;
  }
  ends_.clear();
  for (std::uint32_t walk = 0; walk < walks_[depth].size() && work < work_limit; ++walk) {
    const Term last = walks_[depth][walk].entity;
    ++work;
    if (std::exchange(marks_[number_of(last)].exhausted, round_) == round_) continue;
    const std::span next = index_.ends(last, link);
    work += next.size();
    if (next.empty()) continue;
    const std::span earlier = trace(depth, walk);
    for (const Term entity : next) {
      if (is_end(entity)) continue;
      if (std::ranges::find(earlier, entity) == earlier.end()) {
        marks_[number_of(entity)].end = round_;
        ends_.push_back(entity);
      } else if (entity != earlier.back() && entity != last) {
        marks_[number_of(last)].exhausted = 0;
      }
    }
  }
  return ends_;
}

}  // namespace rollick::logic
