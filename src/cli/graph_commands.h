#pragma once

#include <string>
#include <vector>

#include "run/reasoner.h"

namespace rollick {

/// The arguments of mine, prove and rank. Each command returns what to print.
struct GraphCommand {
  std::string graph;
  std::vector<std::string> words;  ///< key=value, and for prove the queries too.
  std::string rules;
  std::string policy;
  std::string queries;
  std::string out;
  logic::MiningOptions mining;
  ReasoningOptions reasoning;
  RankRequest ranking;
  bool json = false;

  std::string mine() const;
  std::string prove() const;
  std::string rank() const;
};

/// What `eval` prints for a proof policy, given what it prints for any.
std::string with_rollouts(const std::string& evaluation, const StoredPolicy& stored,
                          const std::vector<std::string>& words, const EvaluateOptions& options, bool json);

}  // namespace rollick
