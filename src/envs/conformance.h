#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "envs/env_source.h"

namespace rollick {

struct Check {
  enum class Verdict { passed, doubtful, failed, skipped };

  std::string rule;
  Verdict verdict = Verdict::passed;
  std::string detail{};  ///< What went wrong, and its likely cause; or why it did not apply.
};

inline bool all_hold(const std::vector<Check>& checks) {
  return std::none_of(checks.begin(), checks.end(),
                      [](const Check& check) { return check.verdict == Check::Verdict::failed; });
}

/// Checks by random play that a finalised env does what every learner relies on. It stops at a fault that would spoil
/// the checks after it.
std::vector<Check> check_conformance(const EnvSource& env);
std::vector<Check> check_conformance(const Rules& rules);

/// Whether a game declares hidden information, or its checks found some.
bool hides_information(const Rules& rules, const std::vector<Check>& checks);

/// What an algorithm relies on in a game.
struct GameUse {
  bool searches_states = false;
  bool learns_symmetries = false;
};

/// A game's checks, on fewer moves. Throws InputError for a fault that would spoil the learning, and gives a notice of
/// any other. An error of the game's own passes through.
void check_before_training(const Rules& rules, GameUse use);

/// For the suites. `find` returns what went wrong, or nothing; an Error from it fails the check. Returns whether it
/// passed.
bool add_check(std::vector<Check>& checks, const char* rule, const std::function<std::string()>& find,
               Check::Verdict otherwise = Check::Verdict::failed);

}  // namespace rollick
