#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <new>
#include <string>
#include <vector>

#include "cli/deploy_output.h"
#include "cli/game_commands.h"
#include "cli/graph_commands.h"
#include "cli/output.h"
#include "cli/tune_command.h"
#include "core/launch.h"
#include "core/options.h"
#include "core/signals.h"
#include "core/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "logic/prover.h"
#include "rollick/error.h"
#include "run/bot/bot.h"
#include "run/config_file.h"
#include "run/evaluate.h"
#include "run/report.h"

namespace rollick {
namespace {

constexpr int failed = 1;
constexpr int bad_input = 2;
constexpr const char* env_help =
    "A name from 'rollick list', gym:ID, gym:module:ID, game:module:Class, or a plug-in's path";

constexpr const char* device_help = "cpu, torch-cpu, cuda, cuda:N or mps. Default: auto, the fastest by 'rollick tune'";

int status_after(int signal) { return signal == 0 ? 0 : 128 + signal; }

std::size_t count_of(const std::string& flag, const std::string& text, Bounds bounds) {
  return static_cast<std::size_t>(read_count(flag, text, bounds));
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "rollick " ROLLICK_VERSION);
    app_.require_subcommand(0, 1);
    app_.allow_extras();
    app_.footer("Start with: rollick train ppo cartpole");
    declare_train();
    declare_resume();
    declare_eval();
    declare_sweep();
    declare_report();
    command("list", "Show the algorithms, envs, games and benchmarks", [this] { print(catalogue(json_)); });
    declare_check();
    declare_games();
    declare_graphs();
    declare_export();
    declare_distill();
    declare_bot();
    declare_bench();
    declare_tune();
  }

  int run(std::vector<std::string> arguments) {
    std::reverse(arguments.begin(), arguments.end());  // As CLI11 takes them.
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      reject_extras();
      throw InputError(fmt::format("{}; see '{} --help'", error.what(), chosen_name()));
    }
    reject_extras();
    if (!action_)
      throw InputError(fmt::format("expected a command: {}; see 'rollick --help'", joined(command_names(), ", ")));
    const std::string name = app_.get_subcommands()[0]->get_name();
    if (launched_as_rank() && name != "train" && name != "resume" && name != "distill")
      throw InputError(fmt::format("{} runs in one process; start it without a launcher, or set ROLLICK_MPI=0", name));
    action_();
    return status_;
  }

 private:
  CLI::App& command(const std::string& name, const std::string& help, const std::function<void()>& action) {
    CLI::App& added = *app_.add_subcommand(name, help)->footer("");
    added.add_flag("--json", json_, "Print one JSON object on standard output");
    added.callback([this, action] { action_ = action; });
    return added;
  }

  static CLI::Option* text_flag(CLI::App& to, const std::string& flag, const std::string& value,
                                const std::string& help, const std::function<void(const std::string&)>& take) {
    const auto not_empty = [flag, take](const std::string& text) {
      if (text.empty()) throw InputError(fmt::format("{} needs a value, but got an empty one", flag));
      take(text);
    };
    return to.add_option_function<std::string>(flag, not_empty, help)
        ->type_name(value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  template <typename Count>
  static void count_flag(CLI::App& to, const std::string& flag, Count& count, Bounds bounds, const std::string& help) {
    text_flag(to, flag, "N", help, [flag, &count, bounds](const std::string& text) {
      count = static_cast<Count>(count_of(flag, text, bounds));
    });
  }

  /// A flag that is short for the option run.NAME.
  void run_flag(CLI::App& to, const std::string& flag, const std::string& value, const std::string& help) {
    std::string option = "run." + flag.substr(2);
    std::replace(option.begin(), option.end(), '-', '_');
    text_flag(to, flag, value, help,
              [this, option](const std::string& text) { flags_.push_back(fmt::format("{}=\"{}\"", option, text)); });
  }

  void env_flag(CLI::App& to) {
    text_flag(to, "--env", "ENV", "Default: the one that it was trained on",
              [this](const std::string& text) { env_ = text; });
  }

  std::optional<EnvChoice> named_env() const { return env_.empty() ? std::nullopt : std::optional(choose_env(env_)); }

  void declare_stopping(CLI::App& to) {
    run_flag(to, "--steps", "N", "Stop at this many env steps in all, such as 500k or 1e6");
    run_flag(to, "--seconds", "S", "Stop at this much training time in all");
    run_flag(to, "--until-return", "R", "Stop early once the last 100 training episodes average this");
  }

  void declare_resumable_flags(CLI::App& to) {
    declare_stopping(to);
    run_flag(to, "--threads", "N", "Default: one for each core. They do not change the result");
    run_flag(to, "--device", "NAME", device_help);
    to.add_flag_callback(
        "--trace", [this] { flags_.emplace_back("run.trace=true"); }, "Also write a Perfetto trace and folded stacks");
  }

  void declare_train() {
    CLI::App& train = command("train", "Train a new policy", [this] {
      train_.settings = settings();
      finish(rollick::train(train_));
    });
    train.add_option("ALGO", train_.algorithm, "An algorithm from 'rollick list'")->type_name("")->required();
    train.add_option("ENV", train_.env, env_help)->type_name("")->required();
    train.add_option("key=value", words_, "Options, which override the preset and --config")->type_name("");
    text_flag(train, "--config", "FILE", "A TOML file of options",
              [this](const std::string& text) { train_.config = text; });
    declare_resumable_flags(train);
    run_flag(train, "--seed", "N", "Default: 0");

    run_flag(train, "--init", "RUN", "Start from the weights of this run folder or policy file");
    text_flag(train, "--out", "RUN", "The run folder. Default: a fresh one under runs/",
              [this](const std::string& text) { train_.out = text; });
    train.footer([this] { return options_help(train_.algorithm, train_.env); });
  }

  void declare_resume() {
    CLI::App& resume = command("resume", "Continue a run or a sweep", [this] {
      if (launched_as_rank() || !is_sweep(run_)) return finish(rollick::resume({.run = run_, .settings = settings()}));
      std::size_t threads = 0;
      for (const std::string& word : settings()) {
        const Setting setting = parse_assignment(word);
        if (setting.name != "run.threads" || setting.is_list)
          throw InputError("a sweep resumes as it was planned, so only --threads can change");
        threads = count_of("--threads", setting.items[0], {0, 1024});
      }
      finish(resume_sweep(run_, threads));
    });
    resume.add_option("RUN", run_, "The folder of a run or a sweep")->type_name("")->required();
    resume.add_option("key=value", words_, "Only the stopping rule, and options that do not change the result")
        ->type_name("");
    declare_resumable_flags(resume);
  }

  void declare_eval() {
    CLI::App& eval = command("eval", "Measure a policy on episodes that training never saw", [this] {
      if (eval_.episodes == 0) eval_.episodes = viewing_.wanted() ? 3 : EvaluateOptions().episodes;
      eval_.run = run_;
      const StoredPolicy stored = StoredPolicy::read(run_);
      std::optional<EvalOptions> against;
      const EvaluateRequest request{eval_, named_env(), parse_assignments(words_), viewing_,
                                    [&](const EvalOptions& how) { against = how; }};
      const Evaluation evaluation = evaluate(stored, request);
      const std::string text = describe(evaluation, eval_, json_);
      if (stored.policy.env == proof_env_name) return print(with_rollouts(text, stored, words_, eval_, json_));
      print(text);
      if (json_) return;
      if (!against) return print(next_command(stored, eval_.run));
      print(fmt::format("  against {}, with {} simulations a move\n", joined(against->opponents, " and "),
                        against->simulations));
      if (!is_python_object(stored.policy.env)) print(next_words({"play", stored.policy.env, run_}));
    });
    eval.add_option("RUN", run_, "A run folder, for its last policy, or a policy file")->type_name("")->required();
    eval.add_option("key=value", words_, "Changes to the env.* options that it was trained with")->type_name("");
    env_flag(eval);
    eval.add_flag("--render", viewing_.render, "Show the episodes");
    text_flag(
        eval, "--record", "FILE",
        "Save the episodes as .gif, .mp4 or .webm, as .txt if the env draws in text, or as .html for rocket-league",
        [this](const std::string& text) { viewing_.record = text; });
    count_flag(eval, "--episodes", eval_.episodes, {1, 1e7}, "Default: 100, or 3 to show or save");
    count_flag(eval, "--seed", eval_.seed, {0}, "Default: 0");
    count_flag(eval, "--threads", eval_.threads, {0, 1024}, "Default: one for each core");
    text_flag(eval, "--device", "NAME", device_help, [this](const std::string& text) { eval_.device = text; });
    eval.add_flag("--stochastic", eval_.stochastic, "Sample actions, as in training, instead of taking the likeliest");
  }

  void declare_sweep() {
    CLI::App& command_line = command("sweep", "Train many settings by many seeds, and rank them", [this] {
      sweep_.words = settings();
      finish(sweep(sweep_, out_, threads_));
    });
    command_line.add_option("ALGO", sweep_.algorithm, "An algorithm from 'rollick list'")->type_name("")->required();
    command_line.add_option("ENV", sweep_.env, env_help)->type_name("")->required();
    command_line
        .add_option("key=values", words_,
                    "Options: one value, several as a,b,c, or a range as LOW..HIGH or log:LOW..HIGH")
        ->type_name("");
    count_flag(command_line, "--seeds", sweep_.seeds, {1, 1e4}, "Trials of each setting. Default: 3");
    count_flag(command_line, "--seed", sweep_.first_seed, {0, 1e18},
               "The first of them, which also seeds a random search. Default: 1");
    count_flag(command_line, "--samples", sweep_.samples, {1, 1e5},
               "Search this many settings at random, not the whole grid");
    count_flag(command_line, "--episodes", sweep_.episodes, {1, 1e7}, "Episodes that score each trial. Default: 100");
    text_flag(command_line, "--config", "FILE", "A TOML file of options for every trial",
              [this](const std::string& text) { sweep_.config = text; });
    declare_stopping(command_line);
    run_flag(command_line, "--init", "RUN", "Start every trial from these weights");
    count_flag(command_line, "--threads", threads_, {0, 1024}, "Trials at a time. Default: one for each core");
    text_flag(command_line, "--out", "FOLDER",
              "Default: a fresh one under runs/. The same command goes on from where it stopped",
              [this](const std::string& text) { out_ = text; });
  }

  void declare_report() {
    CLI::App& report = command("report", "Write one HTML page about one or more runs", [this] {
      print(describe_report(write_report({words_.begin(), words_.end()}, out_), json_));
    });
    report.add_option("RUN", words_, "Run folders, finished or not")->type_name("")->required();
    text_flag(report, "--out", "FILE", "Default: report.html, in the run's folder if there is only one",
              [this](const std::string& text) { out_ = text; });
  }

  void declare_check() {
    CLI::App& check = command("check", "Test an env or a game by random play, and say what is wrong with it", [this] {
      const ConfiguredEnv env(choose_env(env_), parse_assignments(words_));
      const std::vector<Check> checks = check_conformance(env.source());
      print(describe(checks, json_));
      status_ = all_hold(checks) ? 0 : failed;
      words_.insert(words_.begin(), {"train", env.source().game() != nullptr ? "alphazero" : "ppo", env_});
      if (status_ == 0 && !json_) print(next_words(words_));
    });
    check.add_option("ENV", env_, env_help)->type_name("")->required();
    check.add_option("key=value", words_, "Its env.* options")->type_name("");
  }

  CLI::App& game_command(const std::string& name, const std::string& help, int players,
                         std::string (GameCommand::*work)() const) {
    CLI::App& added = command(name, help, [this, work] {
      game_.settings = settings();
      game_.json = json_;
      print((game_.*work)());
    });
    const char* player_help = "A run folder, a policy file, random, greedy, or mcts:N for N random rollouts";
    added.add_option("GAME", game_.game, "A game from 'rollick list', game:module:Class, or the path of a plug-in")
        ->type_name("")
        ->required();
    if (players > 0) added.add_option("PLAYER", game_.first, player_help)->type_name("")->required();
    if (players > 1)
      added.add_option("OPPONENT", game_.second, "Another, who takes all the other seats")->type_name("")->required();
    added.add_option("key=value", words_, "The game's env.* options, and search.* for a RUN")->type_name("");
    count_flag(added, "--seed", game_.seed, {0}, name == "play" ? "Default: a new one each time" : "Default: 0");
    if (players == 0) return added;
    text_flag(added, "--simulations", "N", "For each move of a RUN; 0 for no search. Default: 200, or 0 for PPO's",
              [this](const std::string& text) {
                flags_.push_back(fmt::format("search.simulations={}", count_of("--simulations", text, {0, 1e7})));
              });
    if (name != "play") count_flag(added, "--threads", game_.threads, {0, 1024}, "Default: one for each core");
    return added;
  }

  void declare_games() {
    for (CLI::App* each :
         {&game_command("moves", "List the legal moves in positions of a game", 0, &GameCommand::moves),
          &game_command("analyze", "Find the best move and the value in positions of a game", 1,
                        &GameCommand::analyze)}) {
      text_flag(*each, "--positions", "FILE", "One on each line", [this](const std::string& text) {
        game_.positions = text;
      })->required();
    }
    CLI::App& match = game_command("match", "Let two players meet, with seats alternated", 2, &GameCommand::match);
    count_flag(match, "--games", game_.games, {1, 1e7}, "Default: 100");
    count_flag(match, "--opening", game_.opening, {0, 1e4},
               "Random first moves. Default: 2 between RUNs in a game with no chance, else 0");
    CLI::App& play = game_command("play", "Play a game yourself, in the terminal", 1, &GameCommand::play);
    count_flag(play, "--seat", game_.seat, {1, 64}, "Yours. Default: 1, which moves first");
  }

  CLI::App& graph_command(const std::string& name, const std::string& help, std::string (GraphCommand::*work)() const) {
    CLI::App& added = command(name, help, [this, work] {
      graph_.words = words_;
      graph_.json = json_;
      print((graph_.*work)());
    });
    added.add_option("GRAPH", graph_.graph, "A folder with train.txt, a file of triples, or demo")
        ->type_name("")
        ->required();
    added
        .add_option(name == "prove" ? "QUERY" : "key=value", words_,
                    name == "prove" ? "Such as 'aunt(ann, ?)'; and env.* options as key=value"
                                    : "env.* options of the proof env")
        ->type_name("");
    if (name != "prove")
      count_flag(added, "--threads", graph_.reasoning.threads, {0, 1024}, "Default: one for each core");
    if (name == "mine") return added;
    text_flag(added, "--rules", "FILE", "Default: the policy's, or else the graph's rules.txt",
              [this](const std::string& text) { graph_.rules = text; });
    text_flag(added, "--policy", "RUN", "Search by this proof policy's beam",
              [this](const std::string& text) { graph_.policy = text; });
    count_flag(added, "--height", graph_.reasoning.height, {0, logic::max_height},
               "Of a complete search, which also finds a policy's candidates. Default: 3, or 1 with over 200 rules");
    count_flag(added, "--beam", graph_.reasoning.beam, {1, 1e4}, "Goal lists that a policy's beam keeps. Default: 4");
    return added;
  }

  void declare_graphs() {
    CLI::App& mine = graph_command("mine", "Find rules in the training facts of a graph", &GraphCommand::mine);
    text_flag(mine, "--out", "FILE", "Default: standard output",
              [this](const std::string& text) { graph_.out = text; });
    count_flag(mine, "--length", graph_.mining.length, {1, 3},
               "The most atoms in a body. Default: 3, or 2 in a dense graph");
    count_flag(mine, "--min-support", graph_.mining.min_support, {1}, "The facts that a rule must predict. Default: 2");
    text_flag(mine, "--min-confidence", "C", "Default: 0.001", [this](const std::string& text) {
      graph_.mining.min_confidence = parse_number(text).value_or(-1);
      if (graph_.mining.min_confidence < 0 || graph_.mining.min_confidence > 1)
        throw InputError(fmt::format("--min-confidence takes a number from 0 to 1, but got {}", in_quotes(text)));
    });
    CLI::App& prove = graph_command("prove", "Answer queries, and print their proofs", &GraphCommand::prove);
    text_flag(prove, "--queries", "FILE", "One on each line",
              [this](const std::string& text) { graph_.queries = text; });
    CLI::App& rank = graph_command("rank", "Measure how well held-out facts are predicted", &GraphCommand::rank);
    text_flag(rank, "--split", "NAME", "valid or test. Default: test",
              [this](const std::string& text) { graph_.ranking.split = text; });
    count_flag(rank, "--negatives", graph_.ranking.negatives, {1, 1e9},
               "Rank among so many sampled entities. Default: all");
    count_flag(rank, "--seed", graph_.ranking.seed, {0}, "It draws negatives and corruptions. Default: 0");
  }

  void declare_export() {
    CLI::App& added = command("export", "Write a policy as ONNX, or with smaller weights", [this] {
      export_.env = named_env();
      export_.given = parse_assignments(words_);
      print(describe(export_policy(StoredPolicy::read(run_), export_), json_));
    });
    added.add_option("RUN", run_, "A run folder, for its last policy, or a policy file")->type_name("")->required();
    added.add_option("key=value", words_, "Changes to the env.* options, for the states that it is compared on")
        ->type_name("");
    text_flag(added, "--out", "FILE", "The file to write", [this](const std::string& text) {
      export_.out = text;
    })->required();
    text_flag(added, "--format", "NAME", "onnx or rollick. Default: onnx if FILE ends in .onnx",
              [this](const std::string& text) { export_.format = text; });
    text_flag(added, "--precision", "NAME", "fp32, fp16 or int8. Default: the policy's own",
              [this](const std::string& text) { export_.precision = text; });
    env_flag(added);
  }

  void declare_distill() {
    CLI::App& added = command("distill", "Train a smaller network to act as a policy does", [this] {
      const Distilled result =
          distill({run_, named_env(), read_run_config(train_.config), parse_assignments(settings()), out_});
      print(describe(result, json_));
      leave(result.run);
    });
    added.add_option("RUN", run_, "The teacher: a run folder or policy file of ppo or alphazero")
        ->type_name("")
        ->required();
    added.add_option("key=value", words_, "distill.* and network.* options, such as distill.size=0.1")->type_name("");
    text_flag(added, "--config", "FILE", "A TOML file of options",
              [this](const std::string& text) { train_.config = text; });
    env_flag(added);
    declare_resumable_flags(added);
    run_flag(added, "--seed", "N", "Default: 0");
    text_flag(added, "--out", "RUN", "The student's run folder. Default: a fresh one under runs/",
              [this](const std::string& text) { out_ = text; });
  }

  void declare_bot() {
    CLI::App& bot =
        command("bot", "Play Rocket League through RLBot v5, or write a folder that RLBot can start", [this] {
          bot_.run = run_;
          print(out_.empty() ? describe(rocket_league::run_bot(bot_), json_)
                             : describe_bot_folder(rocket_league::write_bot_folder(run_, out_, bot_.agent_id), json_));
        });
    bot.add_option("RUN", run_, "A run folder or policy file for rocket-league")->type_name("")->required();
    text_flag(bot, "--out", "FOLDER", "Only write the policy and a bot.toml there",
              [this](const std::string& text) { out_ = text; });
    text_flag(bot, "--agent-id", "ID", "Default: RLBOT_AGENT_ID; or, with --out, rollick/FOLDER",
              [this](const std::string& text) { bot_.agent_id = text; });
    text_flag(bot, "--log", "FILE", "Write each observation and action to this .jsonl file",
              [this](const std::string& text) { bot_.log = text; });
  }

  void declare_bench() {
    CLI::App& bench = command("bench", "Measure this machine on fixed workloads", [this] {
      for (const std::string& word : settings())
        (word.find('=') == std::string::npos ? bench_.names : bench_.settings).push_back(word);
      const BenchResult result = run_benchmarks(bench_);
      print(describe(result, json_));
      status_ = status_after(result.signal);
    });
    bench.add_option("NAME", words_, "Benchmarks from 'rollick list' (default: all), and key=value changes to them")
        ->type_name("");
    run_flag(bench, "--threads", "N", "Default: 1");
    run_flag(bench, "--seed", "N", "Default: 0");
    count_flag(bench, "--repeats", bench_.repeats, {1, 1000}, "Default: 5");
    text_flag(bench, "--compare", "FILE", "Flag changes beyond the noise from an earlier 'rollick bench --json'",
              [this](const std::string& text) { bench_.compare = text; });
  }

  void declare_tune() {
    CLI::App& tune = command("tune", "Time each operation on each device, for --device auto",
                             [this] { print(tune_command(settings(), train_.config, json_)); });
    tune.add_option("ALGO", words_,
                    "With ENV and key=value options, as for train. Default: two networks, and Narde's operations")
        ->type_name("");
    text_flag(tune, "--config", "FILE", "A TOML file of options",
              [this](const std::string& text) { train_.config = text; });
    run_flag(tune, "--threads", "N", "Default: one for each core");
  }

  std::vector<std::string> settings() const {
    std::vector<std::string> all = words_;
    all.insert(all.end(), flags_.begin(), flags_.end());
    return all;
  }

  template <typename Result>
  void finish(const Result& result) {
    print(describe(result, json_));
    leave(result);
  }

  template <typename Result>
  void leave(const Result& result) {
    json_ ? write_to_standard_error(next_command(result)) : print(next_command(result));
    status_ = status_after(result.signal);
  }

  std::vector<std::string> command_names() const {
    std::vector<std::string> names;
    for (const CLI::App* each : app_.get_subcommands({})) names.push_back(each->get_name());
    return names;
  }

  std::string chosen_name() const {
    return app_.get_subcommands().empty() ? "rollick" : "rollick " + app_.get_subcommands()[0]->get_name();
  }

  /// CLI11 would refuse these too, but without the nearest valid name.
  void reject_extras() const {
    std::vector<std::string> extras = app_.remaining(true);
    std::erase(extras, "--");
    if (extras.empty()) return;
    const std::string& word = extras[0];
    if (app_.get_subcommands().empty()) {
      throw InputError(fmt::format("unknown command {}; {}", in_quotes(word), name_hint(word, command_names())));
    }
    if (!app_.remaining().empty() || !word.starts_with('-')) {
      throw InputError(fmt::format("unexpected argument {}; see '{} --help'", in_quotes(word), chosen_name()));
    }
    std::vector<std::string> flags;
    for (const CLI::Option* option : std::as_const(*app_.get_subcommands()[0]).get_options()) {
      if (option->nonpositional()) flags.push_back(option->get_name());
    }
    const std::string flag = word.substr(0, word.find('='));
    throw InputError(fmt::format("{} has no flag {}; {}", chosen_name(), in_quotes(flag), name_hint(flag, flags)));
  }

  CLI::App app_{"rollick, a fast reinforcement-learning engine", "rollick"};
  std::function<void()> action_;
  bool json_ = false;
  std::vector<std::string> words_;
  std::vector<std::string> flags_;
  std::string run_;
  TrainOptions train_;
  std::string env_;
  EvaluateOptions eval_{.episodes = 0};
  Viewing viewing_;
  GameCommand game_;
  GraphCommand graph_;
  ExportRequest export_;
  rocket_league::BotOptions bot_;
  BenchRequest bench_;
  SweepRequest sweep_;
  std::size_t threads_ = 0;
  Path out_;
  int status_ = 0;
};

}  // namespace

int report_error(std::string_view message, int status) {
  write_to_standard_error(fmt::format("error: {}\n", on_one_line(message)));
  return status;
}

int run_command_line(std::vector<std::string> arguments) {
  ignore_closed_pipes();
  try {
    return CommandLine().run(std::move(arguments));
  } catch (const InputError& error) {
    return report_error(error.what(), bad_input);
  } catch (const Error& error) {
    return report_error(error.what());
  } catch (const std::bad_alloc&) {
    return report_error("out of memory");
  }
}

}  // namespace rollick
