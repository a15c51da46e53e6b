#include "cli/commands.h"
#include "cli/output.h"
#include "cli/tune_command.h"

namespace rollick {
namespace {

void declare_bench(Command& command) {
  auto& request = command.keep<BenchRequest>();
  command.remaining("NAME", "Benchmarks from 'rollick list' (default: all), and key=value changes to them");
  command.run_flag("--threads", "N", "Default: 1");
  command.run_flag("--seed", "N", "Default: 0");
  command.count_flag("--repeats", request.repeats, {1, 1000}, "Default: 5");
  command.text_flag("--compare", "FILE", request.compare,
                    "Flag changes beyond the noise from an earlier 'rollick bench --json'");
  command.action = [&] {
    for (const std::string& word : command.settings())
      (word.find('=') == std::string::npos ? request.names : request.settings).push_back(word);
    const BenchResult result = run_benchmarks(request);
    print(describe(result, command.json));
    command.conclude("", result.signal);
  };
}

void declare_tune(Command& command) {
  auto& config = command.keep<Path>();
  command.remaining(
      "ALGO", "With ENV and key=value options, as for train. Default: two networks, and games' batched operations");
  command.text_flag("--config", "FILE", config, "A TOML file of options");
  command.run_flag("--threads", "N", "Default: one for each core");
  command.action = [&] { print(tune_command(command.settings(), config, command.json)); };
}

}  // namespace

void declare_timing_commands(CommandList& commands) {
  declare_bench(commands.add("bench", "Measure this machine on fixed workloads"));
  declare_tune(commands.add("tune", "Time each operation on each device, for --device auto"));
}

}  // namespace rollick
