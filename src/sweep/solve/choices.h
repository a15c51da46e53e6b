#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sweep/solve/plan.h"
#include "sweep/solve/ranges.h"
#include "sweep/space.h"

namespace rollick {

/// What one algorithm's trials may be: the user's fixed options and axes, and the built-in axes that those leave open.
class Choices {
 public:
  /// Leaves out the user's options that are only other algorithms'. Throws InputError for a bad value.
  Choices(const std::string& algorithm, const SolveRequest& request, const std::vector<Setting>& fixed);

  /// The user's names that it left out, each with the reason.
  const std::map<std::string, std::string>& unknown() const { return unknown_; }

  /// With its env built.
  std::unique_ptr<Setup> env_setup() const;

  /// The options of the env and its curriculum, which a preset may set. Trials can be compared only if these agree.
  std::string task() const;

  bool has_users_axes() const { return !users_axes_.empty(); }

  /// The processes that the user gave each trial's envs, or 1.
  std::size_t workers() const;

  void add_built_in(const Ranges& ranges, bool has_image);

  /// The fixed options, as a config.
  std::string config() const;

  /// A trial's settings. Each built-in axis takes part with the chance `variation`.
  std::vector<std::string> draw(Random& random, double variation) const;

 private:
  std::unique_ptr<Setup> configured_setup() const;
  bool is_decided(const std::string& option) const;

  std::string algorithm_;
  std::string env_;
  std::vector<Setting> fixed_;
  std::vector<Axis> users_axes_;
  std::vector<Axis> built_in_axes_;
  std::vector<std::string> fitted_;
  std::map<std::string, std::string> unknown_;
};

/// Those of the request's config file, and then its own.
std::vector<Setting> fixed_settings(const SolveRequest& request);

/// For each algorithm that the request allows. Throws InputError.
std::map<std::string, Choices> read_choices(const SolveRequest& request);

/// Throws InputError for an option of the user's that none of these algorithms has.
void check_all_apply(const std::map<std::string, Choices>& choices, const std::vector<std::string>& algorithms);

}  // namespace rollick
