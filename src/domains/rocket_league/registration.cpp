#include <fmt/format.h>

#include "commands/extensions.h"
#include "commands/install.h"
#include "commands/printing.h"
#include "core/json.h"
#include "core/text.h"
#include "domains/registration.h"
#include "domains/rocket_league/bot/bot.h"
#include "domains/rocket_league/env/env.h"
#include "domains/rocket_league/env/options.h"
#include "domains/rocket_league/match.h"
#include "envs/registry.h"
#include "train/presets.h"

namespace rollick {
namespace {

std::string describe_bot(const rocket_league::BotResult& bot, bool json) {
  const auto& [decisions, mean, p50, p95, p99] = bot.decisions;
  if (json)
    return to_text({{"packets", bot.packets}, {"decisions", decisions}, {"latency", p50}, {"latency_p99", p99}}) + "\n";
  return fmt::format(
      "The server has ended the connection, after {} packets and {} decisions\n  from packet to controls: median {}, "
      "p99 {}\n",
      with_commas(bot.packets), with_commas(decisions), as_duration(p50), as_duration(p99));
}

std::string describe_bot_folder(const Path& config, bool json) {
  if (json) return to_text({{"config", config.string()}}) + "\n";
  return fmt::format("Wrote {}\nNext: add that folder in RLBot v5\n", config.string());
}

void declare_bot(CommandList& commands) {
  Command& command = commands.add("bot", "Play Rocket League through RLBot v5, or write a folder that RLBot can start");
  auto& run = command.keep<std::string>();
  auto& options = command.keep<rocket_league::BotOptions>();
  auto& out = command.keep<Path>();
  command.argument("RUN", run, "A run folder or policy file for rocket-league");
  command.text_flag("--out", "FOLDER", out, "Only write the policy and a bot.toml there");
  command.text_flag("--agent-id", "ID", options.agent_id, "Default: RLBOT_AGENT_ID; or, with --out, rollick/FOLDER");
  command.text_flag("--log", "FILE", options.log, "Write each observation and action to this .jsonl file");
  command.action = [&] {
    options.run = run;
    print(out.empty() ? describe_bot(rocket_league::run_bot(options), command.json)
                      : describe_bot_folder(rocket_league::write_bot_folder(run, out, options.agent_id), command.json));
  };
}

}  // namespace

const EmbeddedFiles& embedded_rocket_league_configs();

void register_rocket_league() {
  register_entry({rocket_league::env_name, rocket_league::make_builder, EnvEntry::Kind::special,
                  "With its module: rocket-league"});
  register_presets(embedded_rocket_league_configs());
  module_packages().push_back({"rocket-league", "{} train ppo rocket-league"});
  command_extensions().declarations.push_back(declare_bot);
  command_extensions().team_matches[rocket_league::env_name] = {rocket_league::match_bots, "replay.html"};
}

}  // namespace rollick
