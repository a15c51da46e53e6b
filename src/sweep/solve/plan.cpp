#include "sweep/solve/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/images.h"
#include "core/spaces.h"
#include "core/text.h"
#include "envs/registry.h"
#include "sweep/solve/choices.h"
#include "sweep/solve/ranges.h"
#include "sweep/trials.h"
#include "train/config_file.h"
#include "train/stored_paths.h"

namespace rollick {
namespace {

constexpr double default_seconds = 300;
constexpr double first_round_share = 0.16;
constexpr double later_screening_share = 0.22;
constexpr std::size_t most_trials = 256;

Cost budget_of(const SolveRequest& request) {
  if (request.seconds && !(*request.seconds >= 1 && *request.seconds <= 1e8))
    throw InputError(fmt::format("solve takes from 1 to 1e8 seconds, but got {}", *request.seconds));
  if (request.steps && *request.steps < 1000)
    throw InputError(fmt::format("solve needs at least 1,000 steps, but got {}", *request.steps));
  return {request.seconds.value_or(request.steps ? HUGE_VAL : default_seconds),
          request.steps ? static_cast<double>(*request.steps) : HUGE_VAL};
}

/// About what a step of training takes on one core, with the cheapest algorithm that suits the env.
double training_step_seconds(const EnvTraits& env) {
  constexpr double simulations = 32;
  if (env.is_game) return simulations * (env.step_seconds + 5e-6);
  const ObservationColumns columns(env.info.spec.observation);
  const double pixels = has_image(env.info.spec.observation) ? static_cast<double>(columns.numbers + columns.bytes) : 0;
  return env.step_seconds + 15e-6 + 40e-9 * pixels;
}

/// The least that a trial needs in the first round for its score to mean something.
Cost least_slice(const EnvTraits& env, bool are_steps_dear) {
  constexpr double envs_made = 24;
  const double steps =
      are_steps_dear ? std::max(2000.0, 6 * env.episode_steps) : std::max(20'000.0, 20 * env.episode_steps);
  return {std::max(0.3, steps * training_step_seconds(env)) + envs_made * env.set_up_seconds, steps};
}

/// Sets aside enough for a few long episodes, and cuts short any that even a quarter of the budget could not hold.
void reserve_for_scoring(SolvePlan& plan, const EnvTraits& env) {
  const double longest = std::max<double>(env.info.spec.max_steps, 2 * env.episode_steps);
  const double playing_seconds = env.is_game ? training_step_seconds(env) : env.step_seconds + 2e-6;
  plan.episode = {longest * playing_seconds + env.set_up_seconds, longest * static_cast<double>(env.info.agents)};
  plan.reserve =
      std::clamp(std::max(8 * plan.episode.seconds / plan.budget.seconds, 12 * plan.episode.steps / plan.budget.steps),
                 env.info.in_python || env.is_game ? 0.07 : 0.03, 0.25);
  const Cost reserved = plan.budget * plan.reserve;
  plan.max_steps = static_cast<std::int64_t>(
      std::clamp(std::min(reserved.seconds / playing_seconds, reserved.steps) / 5, 1.0, 1e18));
}

struct Conditions {
  std::size_t slots;  ///< The trials that can run at a time.
  std::size_t ranks;
  std::size_t fewest;  ///< Trials.
  bool steps_bind;     ///< The budget's steps will end before its time.
  bool are_steps_dear;
};

/// As many trials as the first round has room for are screened down to the finalists, who share the last few rounds.
std::vector<SolveRound> plan_rounds(const SolvePlan& plan, const EnvTraits& env, const Conditions& conditions) {
  const auto [slots, ranks, fewest, steps_bind, are_steps_dear] = conditions;
  // Where more cores speed one trial up, the last rounds are better spent on fewer trials.
  const bool scales = env.is_game || has_image(env.info.spec.observation) || env.step_seconds > 2e-4;
  const std::size_t finalists =
      steps_bind ? 1 : (scales ? std::max(ranks, std::min(slots, std::max<std::size_t>(2, slots / 8))) : slots);
  const Cost least = least_slice(env, are_steps_dear);
  const Cost first_round = plan.budget * first_round_share;
  const std::size_t apart = plan.defaults_keep_a_core ? 1 : 0;
  const double fitting = std::min(std::floor(first_round.seconds / least.seconds) * static_cast<double>(slots - apart),
                                  first_round.steps / least.steps);
  const std::size_t count = std::max(
      {finalists, fewest,
       apart + static_cast<std::size_t>(std::min(fitting, static_cast<double>(round_up(most_trials, slots))))});
  const double slices = std::min(plan.budget.seconds / least.seconds, plan.budget.steps / least.steps);
  const auto final_rounds = static_cast<std::size_t>(std::clamp(slices / 10, 1.0, 4.0));

  std::vector<std::size_t> sizes = round_sizes(count - apart, finalists - apart, steps_bind ? 1 : slots - apart);
  for (std::size_t& size : sizes) size += apart;
  double share = 1 - plan.reserve;
  std::vector<SolveRound> rounds;
  const std::size_t screenings = sizes.size() - 1;
  for (std::size_t i = 0; i < screenings; ++i) {
    const double own =
        i == 0 ? first_round_share : std::min(0.14, later_screening_share / static_cast<double>(screenings - 1));
    rounds.push_back({sizes[i], own});
    share -= own;
  }
  rounds.insert(rounds.end(), final_rounds, {sizes.back(), share / static_cast<double>(final_rounds)});
  return rounds;
}

/// The algorithms that can take the user's options, and whose presets pose the same task as the example's.
std::vector<std::string> comparable(std::vector<std::string> algorithms, const std::map<std::string, Choices>& choices,
                                    const std::string& example, bool are_named) {
  const std::string task = choices.at(example).task();
  std::erase_if(algorithms, [&](const std::string& algorithm) {
    if (choices.contains(algorithm) && choices.at(algorithm).task() == task) return false;
    if (!are_named) return true;
    throw InputError(
        fmt::format("the presets of {} and {} set this env up differently, so their returns cannot be compared; solve "
                    "with one at a time",
                    example, algorithm));
  });
  return algorithms.empty() ? std::vector{example} : algorithms;
}

/// Each algorithm's first trial has its defaults. In a later one, each built-in axis keeps its default two times in
/// five.
std::vector<SolveTrial> draw_trials(const std::vector<std::string>& turns,
                                    const std::map<std::string, Choices>& choices, std::size_t count,
                                    std::int64_t seed) {
  std::vector<SolveTrial> trials;
  std::set<std::string> started;
  Random random = generator(static_cast<std::uint64_t>(seed), 0, Purpose::sweep_points);
  while (trials.size() < count) {
    const std::string& algorithm = turns[trials.size() % turns.size()];
    trials.push_back({algorithm, choices.at(algorithm).draw(random, started.insert(algorithm).second ? 0 : 0.6)});
  }
  return trials;
}

/// The memory of the algorithm's first trial that can run. Throws InputError if none of its first few can.
double bytes_of_trial(const SolvePlan& plan, const std::string& algorithm) {
  constexpr std::size_t most_tried = 8;
  std::vector<std::string> errors;
  for (std::size_t trial = 0; trial < plan.trials.size() && errors.size() < most_tried; ++trial) {
    try {
      if (plan.trials[trial].algorithm == algorithm) return finalized_setup(plan.request_for(trial))->bytes();
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  throw InputError(errors.at(0));
}

std::string describe_env(const EnvTraits& env) {
  const ActionSpace& actions = env.info.spec.actions;
  const std::string kinds = actions.low.empty() ? describe(actions)
                                                : fmt::format("{} {}", action_size(actions),
                                                              actions.choices.empty() ? "continuous" : "mixed");
  return fmt::format("{}{}{} a step, and about {} steps in an episode",
                     env.is_game ? "a game, with " : kinds + " actions, ",
                     env.info.has_masks && !env.is_game ? "masks, " : "", as_duration(env.step_seconds),
                     with_commas(std::llround(env.episode_steps)));
}

}  // namespace

SolvePlan SolvePlan::make(const SolveRequest& request, std::size_t cores, std::size_t ranks, Cost& spent) {
  SolvePlan plan{full_env_name(request.env), budget_of(request), request.seed};
  if (plan.env == no_env_name) throw InputError("solve needs an env, in which it scores its trials");
  std::map<std::string, Choices> choices = read_choices(request);
  const std::string example = choices.contains("ppo") ? "ppo" : choices.begin()->first;
  const CoreShare one_core(1);
  const std::unique_ptr<Setup> setup = choices.at(example).env_setup();
  if (setup->env().info().one_batch)
    throw InputError("each trial needs envs of its own, so pass a function that makes the env");
  const EnvTraits env = measure_env(setup->env(), std::min(0.25, plan.budget.seconds / 50),
                                    static_cast<std::int64_t>(std::min(20'000.0, plan.budget.steps / 100)));
  spent.steps += static_cast<double>(env.steps_taken);
  plan.description = describe_env(env);
  plan.is_game = env.is_game;
  plan.cores_each = choices.at(example).workers();

  const std::size_t slots = ranks * std::max<std::size_t>(cores / plan.cores_each, 1);
  const double steps_in_time = plan.budget.seconds * static_cast<double>(slots) / training_step_seconds(env);
  const bool steps_bind = plan.budget.steps < steps_in_time;
  const bool are_steps_dear =
      !env.is_game && (env.step_seconds > 2e-3 || plan.budget.steps < std::min(steps_in_time, 2e5));

  const std::vector<std::string> turns =
      comparable(request.algorithms.empty() ? suited_algorithms(env, are_steps_dear) : request.algorithms, choices,
                 example, !request.algorithms.empty());
  check_all_apply(choices, turns);
  // However short the time, what the user asked to have compared is compared.
  const bool has_axes =
      std::ranges::any_of(turns, [&](const std::string& each) { return choices.at(each).has_users_axes(); });
  const std::size_t fewest = std::max<std::size_t>(request.algorithms.size(), has_axes ? 4 : 1);

  // In a slow env the defaults are likely to be still climbing when the time ends, so any that they lose is a loss.
  plan.defaults_keep_a_core = env.is_slower_than_learning() && !env.is_game && !steps_bind && slots > 1 && ranks == 1;
  reserve_for_scoring(plan, env);
  plan.rounds = plan_rounds(plan, env, {slots, ranks, fewest, steps_bind, are_steps_dear});
  const std::size_t count = plan.rounds[0].trials;
  const double first_steps =
      plan.rounds[0].share * std::min(steps_in_time, plan.budget.steps) / static_cast<double>(count);

  for (auto& [algorithm, own] : choices) {
    if (std::ranges::count(turns, algorithm) == 0) continue;
    own.add_built_in(built_in_ranges(algorithm, env, {are_steps_dear, first_steps}),
                     has_image(env.info.spec.observation));
    plan.configs.emplace_back(algorithm, own.config());
  }
  plan.trials = draw_trials(turns, choices, count, request.seed);
  // An algorithm that the user named must be able to run. One of our own choosing may fail, as any trial may.
  for (const std::string& algorithm : request.algorithms.empty() ? std::vector{turns[0]} : turns)
    plan.bytes = std::max(plan.bytes, bytes_of_trial(plan, algorithm));
  return plan;
}

RunRequest SolvePlan::request_for(std::size_t trial) const {
  const std::string& algorithm = trials[trial].algorithm;
  const auto config = std::ranges::find(configs, algorithm, &std::pair<std::string, std::string>::first);
  RunRequest request{algorithm, env, parse_config(config->second, "solve's options"),
                     parse_assignments(trials[trial].settings)};
  if (!first_folder.empty()) relocate(request.from_file, first_folder, folder);
  // Its slices end it, so its own stopping rule must not.
  request.given.push_back(parse_assignment("run.seconds=1e9"));
  request.given.push_back(parse_assignment(fmt::format("run.seed={}", 1000 * seed + static_cast<std::int64_t>(trial))));
  return request;
}

std::string signature_of(const SolveRequest& request) {
  const Cost budget = budget_of(request);
  std::vector<std::string> parts = request.words;
  for (const Setting& setting : fixed_settings(request)) parts.push_back(setting.name + "=" + setting.literal);
  const std::string env = full_env_name(request.env);
  return fmt::format("{} {} {} {} [{}] {}", env_file(env) ? with_env_file(env, env_file(env)->filename()) : env,
                     budget.seconds, budget.steps, request.seed, joined(request.algorithms, ","), joined(parts, " "));
}

}  // namespace rollick
