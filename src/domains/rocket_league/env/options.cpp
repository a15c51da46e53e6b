#include "domains/rocket_league/env/options.h"

#include <fmt/format.h>

#include <algorithm>

namespace rollick::rocket_league {

void Interface::declare(Options& options) {
  options.add("env.observation", observation,
              "Rocket League: default, which is RLGym's; entities; or one of your own.");
  options.add("env.padding", padding, {1, 4}, "Rocket League: the cars of each team that an observation has room for.");
  options.add("env.action_masks", masks, "Rocket League: rule out the actions that mean nothing at the time.");
  options.add("env.tick_skip", tick_skip, {1, 120}, "Rocket League: the ticks, at 120 a second, that an action lasts.");
  options.add("env.action_delay", action_delay, {0, 120},
              "Rocket League: the ticks that the old action lasts after an observation.");
  options.assign_role(Role::interface,
                      {"env.observation", "env.padding", "env.action_masks", "env.tick_skip", "env.action_delay"});
}

Observation Interface::checked_observation() const {
  if (action_delay > tick_skip)
    throw InputError(
        fmt::format("env.action_delay is {}, which is more than env.tick_skip, {}", action_delay, tick_skip));
  return part_named(all_observations(padding), "env.observation", observation);
}

void MatchOptions::declare(Options& options) {
  options.add("env.team_size", team_size, {1, 3}, "Rocket League: the cars of each team.");
  interface.declare(options);
  options.add("env.start", start, "Rocket League: kickoff; random; mixed, which is half of each; or one of your own.");
  options.add("env.goal_ends", goal_ends, "Rocket League: a goal ends the episode, or else it goes on from a kickoff.");
  options.add("env.no_touch_seconds", no_touch_seconds, {0, 1e6},
              "Rocket League: an episode is truncated after so long with no touch; 0 for no limit.");
  for (const std::string& name : names_in(all_rewards())) rewards.emplace_back(name, name == "goal" ? 1 : 0);
  for (auto& [name, weight] : rewards)
    options.add("env.rewards." + name, weight, {-1e6, 1e6}, "Rocket League: the weight of this term.");
  options.add("env.zero_sum", zero_sum, "Rocket League: the terms from which the other team's mean is taken away.");
  options.add("env.team_spirit", team_spirit, {0, 1},
              "Rocket League: the share of a zero-sum term that is the team's mean.");
  options.add_path("env.meshes", meshes, {},
                   "Rocket League: the folder of collision meshes. Unset: ROLLICK_MESHES, or rlgym-rocket-league's.");
  options.assign_role(Role::resumable, {"env.meshes"});
}

}  // namespace rollick::rocket_league
