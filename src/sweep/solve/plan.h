#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "train/start.h"

namespace rollick {

struct SolveRequest {
  std::string env{};
  std::vector<std::string> words{};  ///< Each is an Axis, which takes the place of a built-in one.
  Path config{};
  std::vector<Setting> fixed{};           ///< Options for every trial, over those of `config`.
  std::vector<std::string> algorithms{};  ///< Empty for those that suit the env.
  std::optional<double> seconds{};        ///< With neither this nor the next, 300.
  std::optional<std::int64_t> steps{};
  std::int64_t seed = 0;
  std::size_t threads = 0;
  bool quiet = false;
};

/// Seconds on the clock, and env steps. In a budget, either may be infinite.
struct Cost {
  double seconds = 0;
  double steps = 0;

  Cost operator*(double factor) const { return {seconds * factor, steps * factor}; }
  Cost operator-(const Cost& other) const {
    return {std::fmax(seconds - other.seconds, 0), std::fmax(steps - other.steps, 0)};
  }

  std::optional<double> seconds_if_bounded() const {
    return std::isinf(seconds) ? std::nullopt : std::optional(seconds);
  }
  std::optional<std::int64_t> steps_if_bounded() const {
    return std::isinf(steps) ? std::nullopt : std::optional(static_cast<std::int64_t>(steps));
  }
};

/// A trial's state after a round.
struct RoundScore {
  std::optional<double> evaluation{};  ///< The mean over `episodes`; nothing if none ended in time.
  double episodes = 0;
  std::optional<double> training_return{};
  double steps = 0;  ///< This and the next are of all its training so far.
  double seconds = 0;

  /// Ties go to the higher training return, which may show progress before the likeliest actions do.
  bool is_above(const RoundScore& other) const {
    return std::pair(evaluation, training_return) > std::pair(other.evaluation, other.training_return);
  }
};

struct SolveTrial {
  std::string algorithm;
  std::vector<std::string> settings;  ///< What sets it apart, as key=value with full names.
  std::vector<RoundScore> scores{};   ///< Of the rounds that it has been through.
  std::string error{};
};

struct SolveRound {
  std::size_t trials;
  double share;  ///< Of the budget.
};

/// The trials and their rounds, as they were planned from the env and the budget.
struct SolvePlan {
  /// Looks at the env, which takes a little of the budget, and adds that to `spent`. Throws InputError.
  static SolvePlan make(const SolveRequest& request, std::size_t cores, std::size_t ranks, Cost& spent);

  /// A trial's request, with no slice.
  RunRequest request_for(std::size_t trial) const;

  std::string env;
  Cost budget;
  std::int64_t seed;
  std::string description{};  ///< Of the env, as one line.
  std::vector<std::pair<std::string, std::string>>
      configs{};  ///< For each algorithm, the user's fixed options as TOML.
  std::vector<SolveTrial> trials{};
  std::vector<SolveRound> rounds{};
  double reserve = 0;          ///< The share of the budget for choosing the winner and measuring it.
  Cost episode{};              ///< An estimate for a long one.
  std::int64_t max_steps = 0;  ///< Where an episode is cut short, so that the budget holds.
  double bytes = 0;            ///< Of one trial.
  std::size_t cores_each = 1;  ///< The least for a trial.
  bool is_game = false;
  bool defaults_keep_a_core = false;  ///< The first trial trains through every round, and the others share the rest.
  Path first_folder{};                ///< This and the next are as in Setting.
  Path folder{};
};

/// The same text for requests that ask for the same search, wherever their files are.
std::string signature_of(const SolveRequest& request);

}  // namespace rollick
