#include "domains/proofs/ranking/rule_scorer.h"

#include <fmt/format.h>

#include <cmath>

#include "core/work_limit.h"

namespace rollick {
namespace {

/// The rules have that member in order.
template <typename Key>
std::span<const RuleIndex::ConstantRule> those_with(std::span<const RuleIndex::ConstantRule> rules, Key key,
                                                    Key RuleIndex::ConstantRule::*member) {
  return {std::ranges::lower_bound(rules, key, {}, member), std::ranges::upper_bound(rules, key, {}, member)};
}

}  // namespace

std::string RuleScorer::describe(std::size_t variant) {
  if (variant < 2) return variant == 0 ? "sum of squares" : "maximum";
  return fmt::format("noisy-or with decay {}", decays[variant - 1]);
}

RuleScorer::Vote::Vote(float confidence, std::uint32_t number)
    : square(confidence * confidence), strength(-std::log1p(-std::min(confidence, 0.999999F))), rule(number) {}

RuleScorer::RuleScorer(const RuleIndex& index, int height, double memory)
    : index_(index),
      height_(height),
      prover_(index.graph, index.weights, memory),
      walker_(index.links),
      places_(index.links.entities()) {}

void RuleScorer::add(logic::Term entity, const Vote& vote) {
  std::uint32_t& place = places_[logic::number_of(entity)];
  if (place == 0) {
    evidence_.push_back({entity});
    place = static_cast<std::uint32_t>(evidence_.size());
  }
  Evidence& evidence = evidence_[place - 1];
  evidence.squares += vote.square;
  if (vote.strength <= evidence.best.back()) return;
  std::size_t i = kept_rules - 1;
  for (; i > 0 && evidence.best[i - 1] < vote.strength; --i) {
    evidence.best[i] = evidence.best[i - 1];
    evidence.rules[i] = evidence.rules[i - 1];
  }
  evidence.best[i] = vote.strength;
  evidence.rules[i] = vote.rule;
}

void RuleScorer::follow(const RuleIndex::Node& node, std::size_t depth) {
  stop_if_asked();
  for (const RuleIndex::Node& child : node.children) {
    if (child.rule != RuleIndex::prior) {
      if (const std::span ends = walker_.ends(depth, child.link); !ends.empty()) {
        const Vote vote = vote_of(child.rule);
        for (const logic::Term end : ends) add(end, vote);
      }
    }
    if (!child.children.empty() && walker_.extend(depth, child.link)) follow(child, depth + 1);
  }
}

void RuleScorer::apply_constant_rules(const RuleIndex::ForLink& rules) {
  using ConstantRule = RuleIndex::ConstantRule;
  const logic::LinkIndex& links = index_.links;
  const auto leads_elsewhere = [](logic::Term entity, std::span<const logic::Term> ends) {
    return ends.size() > 1 || ends[0] != entity;
  };
  for (const logic::Branch& branch : links.branches(query_.entity)) {
    const std::span with_link = those_with(rules.by_body, branch.link, &ConstantRule::body_link);
    const auto apply = [&](logic::Term end) {
      for (const ConstantRule& rule : those_with(with_link, end, &ConstantRule::body_end))
        add(rule.head_end, vote_of(rule.rule));
    };
    if (with_link.empty()) continue;
    if (leads_elsewhere(query_.entity, branch.ends())) apply(RuleIndex::any);
    std::ranges::for_each(branch.ends(), apply);
  }
  for (const ConstantRule& rule : those_with(rules.by_head, query_.entity, &ConstantRule::head_end)) {
    const Vote vote = vote_of(rule.rule);
    if (rule.body_end != RuleIndex::any) {
      for (const logic::Term entity : links.ends(rule.body_end, logic::inverse(rule.body_link))) add(entity, vote);
      continue;
    }
    for (const logic::Term entity : links.sources(rule.body_link)) {
      if (!links.has_loop(entity) || leads_elsewhere(entity, links.ends(entity, rule.body_link))) add(entity, vote);
    }
  }
}

void RuleScorer::search(const logic::OpenQuery& query, logic::Term /*ranked*/) {
  query_ = query;
  for (const Evidence& evidence : evidence_) places_[logic::number_of(evidence.entity)] = 0;
  evidence_.clear();
  if (height_ == 0) return;
  const RuleIndex::ForLink& rules = index_.for_link[query.link];
  const logic::Atom open = query.with(logic::variable(0));
  // The index knows only what one rule concludes from facts.
  prover_.predict(open, height_ == 1 ? rules.others : index_.graph.rules_for(open.relation), height_,
                  [this](std::uint32_t rule, const logic::Prover::Answer& answer) {
                    add(answer.entity, {answer.score, rule});
                  });
  for (const auto& [entity, weight] : rules.priors) add(entity, {weight, RuleIndex::prior});
  if (height_ > 1) return;
  walker_.start(query.entity);
  follow(rules.chains, 0);
  apply_constant_rules(rules);
}

std::span<const ScoredEntity> RuleScorer::candidates(std::size_t variant) {
  candidates_.clear();
  for (const Evidence& evidence : evidence_) {
    double score = variant == 0 ? evidence.squares : 0;
    for (std::size_t i = kept_rules; variant > 0 && i-- > 0;) score = evidence.best[i] + decays[variant - 1] * score;
    candidates_.push_back({evidence.entity, variant == 0 ? score : -std::expm1(-score)});
  }
  return candidates_;
}

std::vector<logic::Proof> RuleScorer::proofs(logic::Term answer, std::size_t count) {
  const Evidence& evidence = evidence_[places_[logic::number_of(answer)] - 1];
  std::vector<logic::Proof> found;
  for (std::size_t i = 0; i < kept_rules && evidence.best[i] > 0 && found.size() < count; ++i) {
    if (evidence.rules[i] == RuleIndex::prior) continue;
    if (std::optional<logic::Proof> proof = prover_.prove_by(evidence.rules[i], query_.with(answer), height_))
      found.push_back(std::move(*proof));
  }
  return found;
}

}  // namespace rollick
