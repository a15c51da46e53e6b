#include "cli/commands.h"
#include "cli/deploy_output.h"
#include "cli/output.h"
#include "train/config_file.h"

namespace rollick {
namespace {

void declare_export(Command& command) {
  auto& run = command.keep<std::string>();
  auto& request = command.keep<ExportRequest>();
  command.argument("RUN", run, "A run folder, for its last policy, or a policy file");
  command.remaining("key=value", "Changes to the env.* options, for the states that it is compared on");
  command.text_flag("--out", "FILE", request.out, "The file to write", Presence::required);
  command.text_flag("--format", "NAME", request.format, "onnx or rollick. Default: onnx if FILE ends in .onnx");
  command.text_flag("--precision", "NAME", request.precision, "fp32, fp16 or int8. Default: the policy's own");
  const auto env = declare_env_flag(command);
  command.action = [&, env] {
    request.env = env();
    request.given = parse_assignments(command.words);
    print(describe(export_policy(StoredPolicy::read(run), request), command.json));
  };
}

void declare_distill(Command& command) {
  auto& run = command.keep<std::string>();
  auto& config = command.keep<Path>();
  auto& out = command.keep<Path>();
  command.argument("RUN", run, "The teacher: a run folder or policy file of ppo or alphazero");
  command.remaining("key=value", "distill.* and network.* options, such as distill.size=0.1");
  command.text_flag("--config", "FILE", config, "A TOML file of options");
  const auto env = declare_env_flag(command);
  command.resumable_flags();
  command.run_flag("--seed", "N", "Default: 0");
  command.text_flag("--out", "RUN", out, "The student's run folder. Default: a fresh one under runs/");
  command.runs_on_ranks = true;
  command.action = [&, env] {
    const Distilled result = distill({run, env(), read_run_config(config), parse_assignments(command.settings()), out});
    print(describe(result, command.json));
    command.conclude(next_command(result.run), result.run.signal);
  };
}

}  // namespace

void declare_deploy_commands(CommandList& commands) {
  declare_export(commands.add("export", "Write a policy as ONNX, or with smaller weights"));
  declare_distill(commands.add("distill", "Train a smaller network to act as a policy does"));
}

}  // namespace rollick
