#include "domains/proofs/ranking/rule_index.h"

#include "domains/proofs/logic/prover.h"

namespace rollick {
namespace {

void add_chain(RuleIndex::Node* node, const logic::Chain& chain, std::uint32_t rule) {
  for (const logic::Link link : chain.links()) {
    auto child = std::ranges::lower_bound(node->children, link, {}, &RuleIndex::Node::link);
    if (child == node->children.end() || child->link != link) child = node->children.insert(child, {link});
    node = &*child;
  }
  node->rule = rule;
}

/// The atom as a link from `variable` to its other term. Nothing unless it has that variable just once.
std::optional<std::pair<logic::Link, logic::Term>> as_link_from(logic::Term variable, const logic::Atom& atom) {
  if (std::ranges::count(atom.terms, variable) != 1) return std::nullopt;
  const std::size_t side = atom.terms[0] == variable ? 0 : 1;
  return std::pair(logic::link_of(atom.relation, side), std::max(atom.terms[1 - side], RuleIndex::any));
}

}  // namespace

RuleIndex::RuleIndex(const logic::Graph& given)
    : graph(given),
      links(graph.train, graph.names.entities.size(), graph.names.relations.size()),
      weights(logic::rule_weights(graph)),
      for_link(links.links()) {
  for (std::uint32_t number = 0; number < graph.rules.size(); ++number) {
    const logic::Rule& rule = graph.rules[number];
    const logic::Link forward = logic::link_of(rule.head.relation, 0);
    const logic::Term variable = std::min(rule.head.terms[0], rule.head.terms[1]);
    const auto head = as_link_from(variable, rule.head);
    const auto body = as_link_from(variable, rule.body[0]);
    if (const std::optional<logic::Chain> chain = logic::chain_of_rule(rule)) {
      add_chain(&for_link[forward].chains, *chain, number);
      add_chain(&for_link[logic::inverse(forward)].chains, chain->reversed(), number);
    } else if (rule.head.constants() == 1 && rule.body.size() == 1 && head && body) {
      const ConstantRule constant{head->second, body->first, body->second, number};
      for_link[head->first].by_body.push_back(constant);
      for_link[logic::inverse(head->first)].by_head.push_back(constant);
    } else {
      for (const logic::Link link : {forward, logic::inverse(forward)}) for_link[link].others.push_back(number);
    }
  }
  for (const logic::Rule& rule : graph.priors) {
    const std::size_t side = logic::is_variable(rule.head.terms[0]) ? 0 : 1;
    for_link[logic::link_of(rule.head.relation, side)].priors.emplace_back(rule.head.terms[1 - side], rule.weight());
  }
  for (ForLink& each : for_link) {
    std::ranges::stable_sort(each.by_body, {},
                             [](const ConstantRule& rule) { return std::pair(rule.body_link, rule.body_end); });
    std::ranges::stable_sort(each.by_head, {}, &ConstantRule::head_end);
  }
}

}  // namespace rollick
