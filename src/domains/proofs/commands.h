#pragma once

#include <string>
#include <vector>

#include "commands/command.h"
#include "commands/eval.h"

namespace rollick {

/// mine, prove and rank.
void declare_graph_commands(CommandList& commands);

/// What `eval` prints for a proof policy, given what it prints for any.
std::string with_rollouts(const std::string& evaluation, const StoredPolicy& stored,
                          const std::vector<std::string>& words, const EvaluateOptions& options, bool json);

}  // namespace rollick
