#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/option_help.h"
#include "cli/output.h"
#include "cli/solve_output.h"
#include "commands/eval.h"
#include "commands/extensions.h"
#include "commands/report.h"
#include "core/os/launch.h"
#include "core/text.h"
#include "rollick/error.h"
#include "sweep/solve/solve.h"
#include "train/config_file.h"

namespace rollick {
namespace {

template <typename Result>
void finish(Command& command, const Result& result) {
  print(describe(result, command.json));
  command.conclude(next_command(result), result.signal);
}

/// With no ENV, the first key=value has been read in its place.
void allow_no_env(Command& command, TrainOptions& options) {
  if (Setup(options.algorithm, no_env_name).algorithm().needs_env()) {
    if (options.env.empty()) throw InputError("ENV is required; see 'rollick train --help'");
    return;
  }
  if (options.env.find('=') != std::string::npos)
    command.words.insert(command.words.begin(), std::exchange(options.env, ""));
  if (options.env.empty()) options.env = no_env_name;
}

void declare_train(Command& command) {
  auto& options = command.keep<TrainOptions>();
  options.algorithm.clear();  // The help lists options only once the user has named an algorithm.
  command.argument("ALGO", options.algorithm, "An algorithm from 'rollick list'");
  command.argument("ENV", options.env, std::string(env_help) + ". clone and iql need none", Presence::optional);
  command.remaining("key=value", "Options, which override the preset and --config");
  command.text_flag("--config", "FILE", options.config, "A TOML file of options");
  command.resumable_flags();
  command.run_flag("--seed", "N", "Default: 0");
  command.run_flag("--init", "RUN", "Start from the weights of this run folder or policy file");
  command.run_flag("--data", "FILE",
                   "Logged steps to learn from, or to fill the replay with: an .npz file, or minari:ID. For alphazero, "
                   "a file of games");
  command.text_flag("--out", "RUN", options.out, "The run folder. Default: a fresh one under runs/");
  command.footer([&] { return options_help(options.algorithm, options.env); });
  command.runs_on_ranks = true;
  command.action = [&] {
    allow_no_env(command, options);
    options.settings = command.settings();
    finish(command, train(options));
  };
}

void declare_resume(Command& command) {
  auto& run = command.keep<std::string>();
  command.argument("RUN", run, "The folder of a run, of a sweep, or of solve");
  command.remaining("key=value",
                    "The stopping rule, and options that do not change the result; with --out, hyperparameters too");
  auto& out = command.keep<Path>();
  command.text_flag("--out", "NEW", out, "Leave RUN as it is, and go on in this new folder");
  command.resumable_flags();
  command.runs_on_ranks = true;
  command.action = [&] {
    const bool is_solve = is_unfinished_solve(run);
    if (!is_solve && (launched_as_rank() || !is_sweep(run)))
      return finish(command, resume({.run = run, .settings = command.settings(), .out = out}));
    const char* what = is_solve ? "solve" : "a sweep";
    if (!out.empty()) throw InputError(fmt::format("{} resumes in its own folder; a branch is of one run", what));
    std::size_t threads = 0;
    for (const std::string& word : command.settings()) {
      const Setting setting = parse_assignment(word);
      if (setting.name != "run.threads" || setting.is_list)
        throw InputError(fmt::format("{} resumes as it was planned, so only --threads can change", what));
      threads = static_cast<std::size_t>(read_count("--threads", setting.items[0], {0, 1024}));
    }
    is_solve ? finish(command, resume_solve(run, threads)) : finish(command, resume_sweep(run, threads));
  };
}

void declare_eval(Command& command) {
  auto& run = command.keep<std::string>();
  auto& options = command.keep<EvaluateOptions>();
  auto& rendering = command.keep<RenderOptions>();
  options.episodes = 0;
  command.argument("RUN", run, "A run folder, for its last policy, or a policy file");
  command.remaining("key=value", "Changes to the env.* options that it was trained with");
  const auto env = declare_env_flag(command);
  command.plain_flag("--render", rendering.render, "Show the episodes");
  command.text_flag("--record", "FILE", rendering.record,
                    "Save the episodes as .gif, .mp4 or .webm, as .txt if the env draws in text, or as .html if it has "
                    "a replay page");
  command.count_flag("--episodes", options.episodes, {1, 1e7}, "Default: 100, or 3 to show or save");
  command.count_flag("--seed", options.seed, {0}, "Default: 0");
  command.count_flag("--threads", options.threads, {0, 1024}, "Default: one for each core");
  command.text_flag("--device", "NAME", options.device, device_help);
  command.plain_flag("--stochastic", options.stochastic,
                     "Sample actions, as in training, instead of taking the likeliest");
  command.action = [&, env] {
    if (options.episodes == 0) options.episodes = rendering.wanted() ? 3 : EvaluateOptions().episodes;
    options.run = run;
    const StoredPolicy stored = StoredPolicy::read_any(run);
    std::optional<EvalOptions> against;
    const EvaluateRequest request{options, env(), parse_assignments(command.words), rendering,
                                  [&](const EvalOptions& how) { against = how; }};
    const std::string text = describe(evaluate(stored, request), options, command.json);
    if (const auto& reports = command_extensions().eval_reports; reports.contains(stored.policy.env))
      return print(reports.at(stored.policy.env)(text, stored, command.words, options, command.json));
    print(text);
    if (command.json) return;
    if (!against) return print(next_command(stored, options.run));
    print(fmt::format("  against {}, with {} simulations a move\n", joined(against->opponents, " and "),
                      against->simulations));
    if (!is_python_object(stored.policy.env)) print(next_words({"play", stored.policy.env, run}));
  };
}

void declare_collect(Command& command) {
  auto& request = command.keep<CollectRequest>();
  command.argument("RUN", request.run, "A run folder, for its last policy; a policy file; or random");
  command.remaining("key=value", "Changes to the env.* options");
  const auto env = declare_env_flag(command);
  command.text_flag("--out", "FILE", request.out, "The .npz file to write", Presence::required);
  command.count_flag("--episodes", request.episodes, {1, 1e7}, "Default: 100");
  command.count_flag("--seed", request.seed, {0}, "Default: 0");
  command.plain_flag("--stochastic", request.stochastic, "Sample actions instead of taking the likeliest");
  command.action = [&, env] {
    request.env = env();
    request.given = parse_assignments(command.words);
    const Collected collected = collect(request);
    print(describe(collected, request, command.json));
    command.conclude(next_words({"train", "clone", collected.env, "--data", request.out.string()}), 0);
  };
}

void declare_sweep(Command& command) {
  auto& request = command.keep<SweepRequest>();
  auto& threads = command.keep<std::size_t>();
  auto& out = command.keep<Path>();
  command.argument("ALGO", request.algorithm, "An algorithm from 'rollick list'");
  command.argument("ENV", request.env, env_help);
  command.remaining("key=values", "Options: one value, several as a,b,c, or a range as LOW..HIGH or log:LOW..HIGH");
  command.count_flag("--seeds", request.seeds, {1, 1e4}, "Trials of each setting. Default: 3");
  command.count_flag("--seed", request.first_seed, {0, 1e18},
                     "The first of them, which also seeds a random search. Default: 1");
  command.count_flag("--samples", request.samples, {1, 1e5}, "Search this many settings at random, not the whole grid");
  command.count_flag("--episodes", request.episodes, {1, 1e7}, "Episodes that score each trial. Default: 100");
  command.plain_flag("--stop-early", request.stops_early,
                     "Train in rounds, after each of which the best third of the settings go on");
  command.text_flag("--config", "FILE", request.config, "A TOML file of options for every trial");
  command.stopping_flags();
  command.run_flag("--data", "FILE", "Logged steps for every trial");
  command.run_flag("--init", "RUN", "Start every trial from these weights");
  command.count_flag("--threads", threads, {0, 1024}, "Trials at a time. Default: one for each core");
  command.text_flag("--out", "FOLDER", out,
                    "Default: a fresh one under runs/. The same command goes on from where it stopped");
  command.action = [&] {
    request.words = command.settings();
    finish(command, sweep(request, out, threads));
  };
}

void declare_solve(Command& command) {
  auto& request = command.keep<SolveRequest>();
  auto& out = command.keep<Path>();
  command.argument("ENV", request.env, env_help);
  command.remaining(
      "key=values",
      "Options to fix, or to search in place of the built-in ranges: a,b,c or LOW..HIGH or log:LOW..HIGH");
  command.flag("--seconds", "S", "The time for all of it. Default: 300, unless --steps is given",
               [&](const std::string& text) {
                 request.seconds = parse_number(text);
                 if (!request.seconds)
                   throw InputError(fmt::format("--seconds takes a number, but got {}", in_quotes(text)));
               });
  command.count_flag("--steps", request.steps, {1, 1e15}, "The env steps for all of it, those of evaluations included");
  command.flag("--algorithms", "A,B", "The ones to try. Default: those that suit the env",
               [&](const std::string& text) { request.algorithms = split_at_commas(text); });
  command.text_flag("--config", "FILE", request.config, "A TOML file of options for every trial");
  command.run_flag("--init", "RUN", "Start every trial from these weights");
  command.run_flag("--device", "NAME", "Default: cpu, or auto for an env with images");
  command.count_flag("--seed", request.seed, {0, 1e12}, "Default: 0");
  command.count_flag("--threads", request.threads, {0, 1024}, "The cores to use. Default: all");
  command.text_flag("--out", "RUN", out,
                    "Default: a fresh folder under runs/. The same command goes on from where it stopped");
  command.runs_on_ranks = true;
  command.action = [&] {
    request.words = command.settings();
    finish(command, solve(request, out));
  };
}

void declare_report(Command& command) {
  auto& out = command.keep<Path>();
  command.remaining("RUN", "Run folders, finished or not", Presence::required);
  command.text_flag("--out", "FILE", out, "Default: report.html, in the run's folder if there is only one");
  command.action = [&] {
    print(describe_report(write_report({command.words.begin(), command.words.end()}, out), command.json));
  };
}

}  // namespace

void declare_run_commands(CommandList& commands) {
  declare_train(commands.add("train", "Train a new policy"));
  declare_solve(commands.add("solve", "Search for the best policy that a given time allows"));
  declare_resume(commands.add("resume", "Continue a run, a sweep or solve"));
  declare_eval(commands.add("eval", "Measure a policy on episodes that training never saw"));
  declare_collect(commands.add("collect", "Write what a policy or a random player does, as data"));
  declare_sweep(commands.add("sweep", "Train many settings by many seeds, and rank them"));
  declare_report(commands.add("report", "Write one HTML page about one or more runs"));
}

}  // namespace rollick
