#include "learn/alphazero/luck.h"

#include <algorithm>

namespace rollick {

Luck::Luck(const Rules& rules, const Records& records, std::size_t outcomes, GameModel& model, std::size_t room)
    : rules_(rules),
      records_(records),
      outcomes_(outcomes),
      model_(model),
      leaves_(room, {GameState(rules.state_size()), 0, {}, std::vector<float>(rules.players())}) {}

void Luck::measure(std::string& game, std::span<const float> returns, Random& random) {
  using Kind = Model::Step::Kind;
  GameState state;
  std::vector<Chance> listed;
  for (std::size_t at = 0; at < game.size(); at += records_.size()) {
    char* record = &game[at];
    if (!records_.has(record, Records::afterstate)) continue;
    if (at + records_.size() < game.size()) {
      add_term({record, 1}, record + records_.size(), {}, random);
    } else {
      add_values({record, 1}, returns);
    }
    state.assign(record, record + rules_.state_size());
    rules_.chances(state.data(), listed);
    if (listed.empty() || listed.size() > outcomes_) {
      for (std::size_t i = 0; i < outcomes_; ++i)
        add_term({record, -1 / static_cast<float>(outcomes_)}, record, {}, random);
      continue;
    }
    for (const auto [outcome, probability] : listed)
      add_term({record, -probability}, record, {Kind::outcome, outcome}, random);
  }
  evaluate();
}

void Luck::add_term(const Term& term, const char* state, Model::Step step, Random& random) {
  Leaf& leaf = leaves_[terms_.size()];
  std::copy_n(state, leaf.state.size(), leaf.state.begin());
  if (step.kind == Model::Step::Kind::outcome) rules_.game().resolve(leaf.state.data(), step.number);
  rules_.advance_to_decision(leaf.state.data(), random);
  model_.open(leaf, {}, random);
  terms_.push_back(term);
  if (terms_.size() == leaves_.size()) evaluate();
}

void Luck::add_values(const Term& term, std::span<const float> values) const {
  for (std::size_t seat = 0; seat < values.size(); ++seat)
    records_.set_value(term.record, seat, records_.value(term.record, seat) + term.weight * values[seat]);
}

void Luck::evaluate() {
  model_.evaluate();
  for (std::size_t i = 0; i < terms_.size(); ++i) add_values(terms_[i], leaves_[i].values);
  terms_.clear();
}

}  // namespace rollick
