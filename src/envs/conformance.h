#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <functional>
#include "envs/env_source.h"

namespace rollick {

struct Check {
  enum class Verdict { passed, doubtful, failed };

  std::string rule;
  Verdict verdict = Verdict::passed;
  std::string detail{};  ///< What went wrong, and its likely cause.
};

inline bool all_hold(const std::vector<Check>& checks) {
  return std::none_of(checks.begin(), checks.end(),
                      [](const Check& check) { return check.verdict == Check::Verdict::failed; });
}

/// Checks by random play that a finalised env does what every learner relies on. It stops at a fault that would spoil
/// the checks after it.
std::vector<Check> check_conformance(const EnvSource& env);
std::vector<Check> check_conformance(const Rules& rules);

/// For the suites. `find` returns what went wrong, or nothing; an Error from it fails the check. Returns whether it
/// passed.
bool add_check(std::vector<Check>& checks, const char* rule, const std::function<std::string()>& find,
               Check::Verdict otherwise = Check::Verdict::failed);

}  // namespace rollick
