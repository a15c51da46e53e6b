#include "domains/proofs/env/view.h"

#include "core/compiler.h"
#include "core/zones.h"

namespace rollick {
namespace {

using logic::Atom;
using logic::grades;

constexpr std::size_t binding_patterns = 4;
constexpr int solution_budget = 256;

bool may_be(const Atom& goal, const Atom& fact) {
  // One test of bits, since each part alone would be a branch that is hard to predict.
  const auto difference = [&](std::size_t side) {
    return (goal.terms[side] ^ fact.terms[side]) & ~(goal.terms[side] >> 31);
  };
  return ((goal.relation ^ fact.relation) | difference(0) | difference(1)) == 0;
}

}  // namespace

GoalView::GoalView(const logic::Graph& graph, std::size_t max_depth)
    : graph_(graph),
      max_depth_(max_depth),
      clauses_(1 + graph.rules.size() + graph.names.relations.size()),
      clause_tokens_(graph.names.relations.size() * binding_patterns * grades),
      query_tokens_(clause_tokens_ + clauses_ * grades),
      opening_tokens_(query_tokens_ + graph.names.relations.size() * 2 * grades),
      tokens_(opening_tokens_ + clauses_) {}

EnvSpec GoalView::spaces() { return {{Field::real("depth", {0}, {1})}, ActionSpace::discrete(1)}; }

std::size_t GoalView::grade_for(const Atom& goal, const Atom& hidden) const {
  return may_be(goal, hidden) ? logic::grade_of(graph_.train.count(goal) - 1) : graph_.train.grade(goal);
}

// Counts to `grades` - 1 at most, and tries no more facts than the budget.
std::size_t GoalView::count_solutions(std::span<const Atom> goals, const Atom& hidden, int& budget) const {
  if (goals.empty()) return 1;

  std::size_t first = 0;
  std::size_t fewest = grades;
  for (std::size_t i = 0; i < goals.size(); ++i) {
    const std::size_t grade = graph_.train.grade(goals[i]) + (goals[i].constants() == 0 ? grades : 0);
    if (grade == 0) return 0;
    if (grade < fewest) fewest = grade, first = i;
  }
  std::size_t found = 0;
  std::array<Atom, logic::max_atoms> rest;
  graph_.train.for_each(goals[first], [&](const Atom& fact) {
    if (const logic::Unifier unifier(goals[first], fact); unifier.exists() && fact != hidden) {
      for (std::size_t i = 0; i + 1 < goals.size(); ++i) rest[i] = unifier.apply(goals[i < first ? i : i + 1]);
      if (goals.size() == 2 && rest[0].is_ground()) {
        found += graph_.train.contains(rest[0]) && rest[0] != hidden ? 1U : 0U;
      } else {
        found += count_solutions({rest.data(), goals.size() - 1}, hidden, budget);
      }
    }
    return --budget > 0 && found < grades - 1;
  });
  return std::min(found, grades - 1);
}

// Nearly every successor has one or two goals with one constant each, which need no unification.
std::size_t GoalView::solutions_of(std::span<const Atom> goals, const Atom& hidden) const {
  int budget = solution_budget;
  if (goals.empty() || goals.size() > 2 || goals[0].constants() != 1 || goals.back().constants() != 1)
    return count_solutions(goals, hidden, budget);
  const auto variable_of = [](const Atom& goal) { return std::min(goal.terms[0], goal.terms[1]); };
  const auto open_side = [](const Atom& goal) { return std::size_t{logic::is_variable(goal.terms[1])}; };
  if (variable_of(goals[0]) != variable_of(goals.back())) return count_solutions(goals, hidden, budget);
  const logic::Facts& facts = graph_.train;
  const bool swaps = facts.grade(goals.back()) < facts.grade(goals[0]);
  const Atom& first = swaps ? goals.back() : goals[0];
  const Atom& second = swaps ? goals[0] : goals.back();
  const std::span edges = facts.edges(first.terms[1 - open_side(first)], 1 - open_side(first), first.relation);
  if (goals.size() == 1) return std::min(edges.size() - (may_be(first, hidden) ? 1 : 0), grades - 1);
  std::size_t found = 0;
  for (const logic::Edge& edge : edges.first(std::min<std::size_t>(edges.size(), solution_budget))) {
    const Atom other = second.with(open_side(second), edge.other);
    if (facts.contains(other) && other != hidden && first.with(open_side(first), edge.other) != hidden &&
        ++found == grades - 1)
      break;
  }
  return found;
}

bool GoalView::add_goals(std::span<const Atom> goals, const Atom& hidden, ItemLists& items) const {
  bool all_match = true;
  for (const Atom& goal : goals) {
    const std::size_t grade =
        goal.is_ground() ? 0 : grade_for(goal, hidden);  // A ground goal that is a fact is already discharged.
    const std::size_t pattern =
        (logic::is_variable(goal.terms[0]) ? 1U : 0U) + (logic::is_variable(goal.terms[1]) ? 2U : 0U);
    items.add_token((logic::number_of(goal.relation) * binding_patterns + pattern) * grades + grade);
    all_match &= grade > 0;
  }
  return all_match;
}

ROLLICK_FLATTEN void GoalView::write(std::span<const logic::Derivation> batch, const logic::Resolver& resolver,
                                     MatrixView observations, ItemLists& items) const {
  const Zone zone(Activity::env, "tokens");
  items.clear();
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const logic::Derivation& derivation = batch[row];
    observations[row][0] = static_cast<float>(derivation.depth()) / static_cast<float>(max_depth_);
    const Atom& query = derivation.query();
    for (const std::size_t side : {0U, 1U}) {
      const Atom open = query.with(1 - side, logic::variable(0));
      const std::size_t grade = logic::grade_of(graph_.train.edges(query.terms[side], side, query.relation).size() -
                                                (may_be(open, derivation.hidden) ? 1 : 0));
      items.add_token(query_tokens_ + (logic::number_of(query.relation) * 2 + side) * grades + grade);
    }
    items.add_token(opening_tokens_ + derivation.path[std::min<std::size_t>(derivation.depth(), 1)].clause);
    add_goals(derivation.path.back().atoms(), derivation.hidden, items);
    items.end_item();
    for (const logic::Resolver::Successor& successor : resolver.successors(row)) {
      const std::span goals = resolver.atoms(successor);
      const std::size_t solutions =
          add_goals(goals, derivation.hidden, items) ? solutions_of(goals, derivation.hidden) : 0;
      items.add_token(clause_tokens_ + successor.clause * grades + solutions);
      items.end_item();
    }
    items.end_row();
  }
}

}  // namespace rollick
