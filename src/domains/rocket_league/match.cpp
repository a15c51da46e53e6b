#include "domains/rocket_league/match.h"

#include <fmt/format.h>

#include "commands/stored_policy.h"
#include "core/os/system.h"
#include "core/text.h"
#include "domains/rocket_league/env/options.h"
#include "envs/registry.h"

namespace rollick::rocket_league {

TeamMatch match_bots(const std::array<std::string, 2>& players, const std::vector<Setting>& given,
                     const MatchPlan& plan, ThreadPool& threads) {
  if (plan.opening) throw InputError("rocket-league takes no --opening; env.start says how a game begins");
  std::array<StoredPolicy, 2> stored;
  std::array<const Policy*, 2> sides{};
  std::unique_ptr<Setup> setup;
  for (std::size_t side = 0; side < 2; ++side) {
    if (players[side] == "random") continue;
    if (fixed_strategy(players[side]))
      throw InputError(fmt::format("in rocket-league a player is a RUN or random, not {}", in_quotes(players[side])));
    stored[side] = StoredPolicy::read(players[side]);
    sides[side] = &stored[side].policy;
    std::unique_ptr<Setup> own = stored[side].setup(choose_env(env_name), given);
    if (!setup) {
      setup = std::move(own);
      continue;
    }
    for (const Option& option : own->options().all()) {
      const std::string& name = option.name;
      const auto value = [&name](const Setup& of) { return of.options().named(name).write().value_or(""); };
      if (option.role == Role::interface && value(*setup) != value(*own))
        throw InputError(fmt::format("both bots must have one {}, but {} has {} and {} has {}", name, players[0],
                                     value(*setup), players[1], value(*own)));
    }
  }
  const std::string start = setup ? setup->options().named("env.start").write().value_or("") : "";
  if (sides[0] != nullptr && sides[1] != nullptr && (start == toml_string("kickoff") || start == toml_string("mixed")))
    notice(
        "there are few kickoffs, and two bots play each the same way every time, so the interval is too narrow; try "
        "env.start=random");
  if (setup) return play_teams(setup->env(), sides, plan, threads);
  return play_teams(ConfiguredEnv(choose_env(env_name), given).source(), sides, plan, threads);
}

}  // namespace rollick::rocket_league
