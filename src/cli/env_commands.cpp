#include "cli/commands.h"
#include "cli/output.h"
#include "train/config_file.h"

namespace rollick {

void declare_env_commands(CommandList& commands) {
  Command& list = commands.add("list", "Show the algorithms, envs, games and benchmarks");
  list.action = [&] { print(catalogue(list.json)); };

  Command& check = commands.add("check", "Test an env or a game by random play, and say what is wrong with it");
  auto& name = check.keep<std::string>();
  check.argument("ENV", name, env_help);
  check.remaining("key=value", "Its env.* options");
  check.action = [&] {
    const ConfiguredEnv env(choose_env(name), parse_assignments(check.words));
    const std::vector<Check> checks = check_conformance(env.source());
    print(describe(checks, check.json));
    check.status = all_hold(checks) ? 0 : 1;
    const Rules* game = env.source().game();
    check.words.insert(check.words.begin(),
                       {"train", game != nullptr && !hides_information(*game, checks) ? "alphazero" : "ppo", name});
    if (check.status == 0 && !check.json) print(next_words(check.words));
  };
}

}  // namespace rollick
