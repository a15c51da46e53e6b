#include "domains/proofs/logic/prover.h"

#include <fmt/format.h>

#include <bit>

#include <utility>

#include "core/os/system.h"
#include "core/text.h"
#include "core/work_limit.h"

namespace rollick::logic {
namespace {

constexpr std::size_t max_proof_nodes = 100'000;
constexpr float least_score = 1e-12F;  // Its square is still a float, and an accumulator takes 0 for absent.

std::size_t bound_side(const Atom& atom) { return is_variable(atom.terms[0]) ? 1 : 0; }

}  // namespace

/// Finds the ways to prove a rule's body, each atom within a height.
class Prover::Join {
 public:
  Join(Prover& prover, const Rule& rule, int height)
      : prover_(prover), rule_(rule), height_(height), distinct_(!prover.confidences_.empty()) {}

  /// Calls `visit(score)` for each way to prove an instance of the query, until it returns false.
  template <typename Visit>
  void run(const Atom& query, const Visit& visit) {
    query_ = query;
    bound_ = 0;
    for (const std::size_t side : {0U, 1U}) {
      if (!is_variable(query.terms[side]) && !match(rule_.head.terms[side], query.terms[side])) return;
    }
    solve((1U << rule_.body.size()) - 1, 1, visit);
  }

  Term value(Term term) const {
    return is_variable(term) && (bound_ >> slot(term) & 1) != 0 ? values_[slot(term)] : term;
  }
  Atom instance(const Atom& atom) const { return {atom.relation, {value(atom.terms[0]), value(atom.terms[1])}}; }

 private:
  static std::size_t slot(Term term) { return number_of(term) - first_rule_variable; }

  bool match(Term term, Term entity) {
    if (term = value(term); !is_variable(term)) return term == entity;
    for (unsigned left = distinct_ ? bound_ : 0; left != 0; left &= left - 1) {
      if (values_[static_cast<std::size_t>(std::countr_zero(left))] == entity) return false;
    }
    values_[slot(term)] = entity;
    bound_ |= 1U << slot(term);
    return true;
  }

  std::size_t most_bound(unsigned left) const {
    auto best = static_cast<std::size_t>(std::countr_zero(left));
    for (left &= left - 1; left != 0; left &= left - 1) {
      const auto i = static_cast<std::size_t>(std::countr_zero(left));
      if (instance(rule_.body[i]).constants() > instance(rule_.body[best]).constants()) best = i;
    }
    return best;
  }

  template <typename Visit>
  bool solve(unsigned left, float score, const Visit& visit) {
    if (left == 0) return visit(score);
    const std::size_t index = most_bound(left);
    const Atom goal = instance(rule_.body[index]);
    const unsigned before = bound_;
    const auto go_on = [&](const Atom& ground, float its_score) {
      const bool more = !match(goal.terms[0], ground.terms[0]) || !match(goal.terms[1], ground.terms[1]) ||
                        solve(left & ~(1U << index), score * its_score, visit);
      bound_ = before;
      return more;
    };
    const Graph& graph = prover_.graph_;
    if (height_ == 0 || graph.rules_for(goal.relation).empty() || (goal.is_ground() && graph.train.contains(goal)))
      return graph.train.for_each(goal, [&](const Atom& fact) { return go_on(fact, 1); });
    if (goal.is_ground()) {
      // The table of the query's own entity serves every value of the other.
      const std::size_t side = goal.terms[1] == query_.terms[0] || goal.terms[1] == query_.terms[1] ? 1 : 0;
      const std::span answers = prover_.table(goal.relation, side, goal.terms[side], height_);
      const auto found = std::ranges::lower_bound(answers, goal.terms[1 - side], {}, &Answer::entity);
      return found == answers.end() || found->entity != goal.terms[1 - side] || go_on(goal, found->score);
    }
    const auto from = [&](const Atom& half, std::size_t side) {
      return std::ranges::all_of(
          prover_.table(goal.relation, side, half.terms[side], height_),
          [&](const Answer& answer) { return go_on(half.with(1 - side, answer.entity), answer.score); });
    };
    if (goal.constants() == 1) return from(goal, bound_side(goal));
    for (Term head = 0; number_of(head) < graph.names.entities.size(); ++head) {
      if (!from(goal.with(0, head), 0)) return false;
    }
    return true;
  }

  Prover& prover_;
  const Rule& rule_;
  int height_;
  bool distinct_;
  Atom query_;
  unsigned bound_ = 0;
  std::array<Term, max_variables - first_rule_variable> values_{};
};

void Prover::ScoreAccumulator::add(Term entity, float score) {
  float& held = scores[number_of(entity)];
  if (held == 0) touched_.push_back(entity);
  held = std::max({held, score, least_score});
}

void Prover::ScoreAccumulator::move_to(std::vector<Answer>& answers) {
  std::ranges::sort(touched_);
  answers.clear();
  answers.reserve(touched_.size());
  for (const Term entity : touched_) answers.push_back({entity, std::exchange(scores[number_of(entity)], 0)});
  touched_.clear();
}

Prover::Prover(const Graph& graph, std::span<const float> confidences, double memory)
    : graph_(graph), confidences_(confidences), memory_(memory), accumulators_(max_height + 1) {}

Prover::ScoreAccumulator& Prover::accumulator(int level) {
  ScoreAccumulator& found = accumulators_[static_cast<std::size_t>(level)];
  found.scores.resize(graph_.names.entities.size());
  return found;
}

void Prover::start_query() {
  stop_if_asked();
  proof_nodes_ = 0;
  if (bytes_ < memory_ / 2) return;
  tables_.clear();
  bytes_ = 0;
}

void Prover::add_answers(std::uint32_t rule, const Atom& query, int height, ScoreAccumulator& found) {
  const float confidence = confidences_.empty() ? 1 : confidences_[rule];
  const Term open = graph_.rules[rule].head.terms[1 - bound_side(query)];
  Join join(*this, graph_.rules[rule], height - 1);
  join.run(query, [&](float score) {
    found.add(join.value(open), confidence * score);
    return true;
  });
}

std::span<const Prover::Answer> Prover::table(Relation relation, std::size_t side, Term entity, int height) {
  const std::uint64_t key = number_of(entity) << 32 | number_of(relation) << 8 | number_of(height) << 1 | side;
  if (const auto found = tables_.find(key); found != tables_.end()) return found->second;
  stop_if_asked();
  ScoreAccumulator& found = accumulator(height);
  for (const Edge& edge : graph_.train.edges(entity, side, relation)) found.add(edge.other, 1);
  for (const std::uint32_t rule : height > 0 ? graph_.rules_for(relation) : std::span<const std::uint32_t>())
    add_answers(rule, Atom{relation, {variable(0), variable(0)}}.with(side, entity), height, found);
  std::vector<Answer>& answers = tables_[key];
  found.move_to(answers);
  constexpr std::size_t entry = 80;
  bytes_ += static_cast<double>(entry + answers.size() * sizeof(Answer));
  if (bytes_ > memory_)
    throw Error(fmt::format("the search has outgrown its {} of memory; ask for a lower height", as_bytes(memory_)));
  return answers;
}

std::optional<Proof> Prover::proof_by(std::uint32_t rule, const Atom& ground, int height) {
  std::vector<Atom> premises;
  Join join(*this, graph_.rules[rule], height - 1);
  join.run(ground, [&](float /*score*/) {
    for (const Atom& premise : graph_.rules[rule].body) premises.push_back(join.instance(premise));
    return false;
  });
  if (premises.empty()) return std::nullopt;
  Proof proof{ground, rule};
  for (const Atom& premise : premises) proof.premises.push_back(least_proof(premise, height - 1).value_or(Proof{}));
  return proof;
}

std::optional<Proof> Prover::least_proof(const Atom& ground, int height) {
  if (++proof_nodes_ > max_proof_nodes) throw Error("a proof has more than 100,000 steps; ask for a lower height");
  if (graph_.train.contains(ground)) return Proof{ground};
  for (int tried = 1; tried <= height; ++tried) {
    for (const std::uint32_t rule : graph_.rules_for(ground.relation)) {
      if (std::optional<Proof> proof = proof_by(rule, ground, tried)) return proof;
    }
  }
  return std::nullopt;
}

std::optional<Proof> Prover::prove_by(std::uint32_t rule, const Atom& ground, int height) {
  start_query();
  return proof_by(rule, ground, height);
}

std::optional<Proof> Prover::prove(const Atom& ground, int height) {
  start_query();
  return least_proof(ground, height);
}

std::vector<Atom> Prover::answers(const Atom& query, int height) {
  if (query.is_ground()) return prove(query, height) ? std::vector{query} : std::vector<Atom>();
  start_query();
  std::vector<Atom> all;
  const auto add_from = [&](const Atom& half) {
    const std::size_t side = bound_side(half);
    for (const Answer& answer : table(half.relation, side, half.terms[side], height))
      all.push_back(half.with(1 - side, answer.entity));
  };
  if (query.constants() == 1) add_from(query);
  for (Term head = 0; query.constants() == 0 && number_of(head) < graph_.names.entities.size(); ++head)
    add_from(query.with(0, head));
  return all;
}

void Prover::predict(const Atom& query, std::span<const std::uint32_t> rules, int height,
                     const std::function<void(std::uint32_t rule, const Answer&)>& visit) {
  start_query();
  std::vector<Answer> answers;
  for (const std::uint32_t rule : rules) {
    add_answers(rule, query, height, accumulator(height));
    accumulator(height).move_to(answers);
    for (const Answer& answer : answers) visit(rule, answer);
  }
}

RuleCounts Prover::count(const Rule& rule) {
  start_query();
  RuleCounts counts;
  std::vector<Answer> tails;
  ScoreAccumulator& found = accumulator(0);
  Join join(*this, rule, 0);
  for (Term head = 0; number_of(head) < graph_.names.entities.size(); ++head) {
    const Atom query{rule.head.relation, {head, variable(0)}};
    join.run(query, [&](float /*score*/) {
      found.add(join.value(rule.head.terms[1]), 1);
      return true;
    });
    found.move_to(tails);
    counts.predicted += tails.size();
    for (const Answer& tail : tails) counts.support += graph_.train.contains(query.with(1, tail.entity)) ? 1U : 0U;
  }
  return counts;
}

double prover_memory() { return std::min(4e9, usable_memory() / 4); }

std::vector<float> rule_weights(const Graph& graph) {
  std::vector<float> confidences(graph.rules.size(), 1);
  Prover prover(graph, confidences, prover_memory());
  for (std::size_t i = 0; i < confidences.size(); ++i) {
    const Rule& rule = graph.rules[i];
    confidences[i] = static_cast<float>(rule.weight(rule.counts ? *rule.counts : prover.count(rule)));
  }
  return confidences;
}

}  // namespace rollick::logic
