#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sweep/solve/plan.h"

namespace rollick {

inline constexpr Format solve_format{"rollick-solve", 1};

/// A trial as it was after a round.
struct Candidate {
  std::size_t trial;
  std::size_t round;

  bool operator==(const Candidate&) const = default;
};

/// All of solve.json: the plan, whose trials have their scores, and how far the search has come.
struct SolveState {
  /// Throws InputError, starting with `source`.
  static SolveState parse(const std::string& text, const std::string& source);
  std::string text() const;

  SolvePlan plan;
  std::string signature{};
  Cost spent{};
  std::size_t round = 0;              ///< The one that is under way.
  std::vector<std::size_t> alive{};   ///< Its trials.
  std::optional<Candidate> leader{};  ///< The best so far, of which a copy is kept.
  std::optional<Candidate> winner{};
  std::vector<double> returns{};  ///< The winner's, in episodes that had no part in choosing it.
  std::size_t cut_short = 0;      ///< Of those.
};

/// What a job on a trial tells the search.
struct JobReport {
  static JobReport parse(const std::string& text);
  std::string text() const;

  RoundScore score{};
  std::vector<double> returns{};
  std::size_t cut_short = 0;
  double steps_taken = 0;
};

}  // namespace rollick
