#pragma once

#include <optional>
#include <string>

#include "commands/command.h"
#include "envs/registry.h"

namespace rollick {

/// train, resume, eval, collect, sweep and report.
void declare_run_commands(CommandList& commands);
/// list and check.
void declare_env_commands(CommandList& commands);
/// moves, analyze, match and play.
void declare_game_commands(CommandList& commands);
/// export and distill.
void declare_deploy_commands(CommandList& commands);
/// bench and tune.
void declare_timing_commands(CommandList& commands);
void declare_install_command(CommandList& commands);

/// --env, for a command that reads a policy. The function gives the choice, once parsing is done.
inline auto declare_env_flag(Command& command) {
  auto& env = command.keep<std::string>();
  command.text_flag("--env", "ENV", env, "Default: the one that it was trained on");
  return [&env] { return env.empty() ? std::nullopt : std::optional(choose_env(env)); };
}

}  // namespace rollick
