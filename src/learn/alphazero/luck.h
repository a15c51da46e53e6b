#pragma once

#include <string>
#include <vector>

#include "learn/alphazero/records.h"
#include "search/game_model.h"

namespace rollick {

/// Measures the luck of chance events: the network's value after the outcome that came, less its mean over the outcomes
/// that might have. Luck averages to zero whatever the network, so a return without it has the same mean, and far less
/// noise once the network is any good.
class Luck {
 public:
  /// It evaluates at most `outcomes` of each event, and gives `model` at most `room` leaves at a time. The arguments
  /// outlive it.
  Luck(const Rules& rules, const Records& records, std::size_t outcomes, GameModel& model, std::size_t room);

  /// Writes the luck into each afterstate's record of a game that has ended with `returns`.
  void measure(std::string& game, std::span<const float> returns, Random& random);

 private:
  /// The value of one of `leaves_`, times `weight`, is added to a record.
  struct Term {
    char* record;
    float weight;
  };

  void add_term(const Term& term, const char* state, Model::Step step, Random& random);
  void add_values(const Term& term, std::span<const float> values) const;
  void evaluate();

  const Rules& rules_;
  const Records& records_;
  std::size_t outcomes_;
  GameModel& model_;
  std::vector<Leaf> leaves_;
  std::vector<Term> terms_;
};

}  // namespace rollick
