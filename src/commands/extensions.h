#pragma once

// What domains add to the command line.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "commands/command.h"
#include "commands/stored_policy.h"
#include "evaluate/team_match.h"
#include "rollick/train.h"

namespace rollick {

struct CommandExtensions {
  /// Returns all that `eval` prints, given what it prints for any policy and its key=value words.
  using EvalReport = std::string (*)(const std::string& evaluation, const StoredPolicy& stored,
                                     const std::vector<std::string>& words, const EvaluateOptions& options, bool json);

  /// How `match` plays an env with teams, which is not a game of turns.
  struct TeamMatchRules {
    TeamMatch (*play)(const std::array<std::string, 2>& players, const std::vector<Setting>& given,
                      const MatchPlan& plan, ThreadPool& threads);
    const char* recording;  ///< A file name to suggest for `eval --record`.
  };

  /// How `play --web` draws a game.
  struct WebBoard {
    std::string_view script;  ///< It defines drawBoard, as those in commands/web/page do.
    std::string (*view)(const Rules& rules, const void* state) = nullptr;  ///< JSON, if the board as text will not do.
  };

  std::vector<void (*)(CommandList&)> declarations;
  std::map<std::string, EvalReport> eval_reports;  ///< This and the next two are by the env's name.
  std::map<std::string, TeamMatchRules> team_matches;
  std::map<std::string, WebBoard> web_boards;
};

CommandExtensions& command_extensions();

}  // namespace rollick
