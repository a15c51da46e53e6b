#include "train/setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/images.h"
#include "core/os/system.h"
#include "core/text.h"
#include "core/zones.h"
#include "envs/python_env.h"
#include "envs/registry.h"
#include "evaluate/players.h"
#include "learn/alphazero/alphazero.h"
#include "learn/distill/distill.h"
#include "learn/muzero/muzero.h"
#include "learn/off_policy/algorithm.h"
#include "learn/ppo/algorithm.h"
#include "learn/q/q_learning.h"
#include "policy/actor.h"
#include "train/distributed/cluster.h"
#include "train/evaluation_env.h"
#include "train/image_limit.h"
#include "train/presets.h"

namespace rollick {
namespace {

std::vector<NamedAlgorithm>& listed_algorithms() {
  static std::vector<NamedAlgorithm> all{{"ppo", make_ppo},
                                         {"q-learning", make_q_learning},
                                         {"alphazero", make_alphazero},
                                         {"muzero", make_muzero},
                                         {"sac", make_sac},
                                         {"td3", make_td3},
                                         {"dqn", make_dqn},
                                         {"clone", make_clone},
                                         {"iql", make_iql}};
  return all;
}

std::unique_ptr<Algorithm> make_algorithm(const std::string& name) {
  if (name == distill_name) return make_distillation();  // It has a command of its own, so it is not listed.
  for (const NamedAlgorithm& algorithm : listed_algorithms()) {
    if (algorithm.name == name) return algorithm.make();
  }
  throw InputError(fmt::format("unknown algorithm {}; {}", in_quotes(name), name_hint(name, algorithm_names())));
}

/// Only a file has a version. On the command line, that name is an unknown option.
bool is_stated_version(const Setting& setting) { return setting.name == "version" && !setting.where.empty(); }

}  // namespace

void RunOptions::declare(Options& options) {
  options.add("run.algorithm", algorithm, "ALGO. A config file that names one must agree with the command.");
  options.add("run.env", env, "ENV. A config file that names one must agree with the command.");
  options.add("run.seed", seed, {0}, "Decides every random draw.");
  options.add("run.steps", steps, {1, 1e18}, "Stop after the iteration that reaches this many env steps.");
  options.add("run.seconds", seconds, {1e-3, 1e9}, "Stop at this much training time, within about two seconds.");
  options.add("run.episodes", episodes, {1, 1e18},
              "Stop after the iteration in which every agent has ended this many episodes.");
  options.add("run.until_return", until_return, {}, "Stop early once the last 100 training episodes average this.");
  options.add("run.schedule_steps", schedule_steps, {1, 1e18},
              "The steps over which a list of values, such as ppo.learning_rate=[1e-3,0], is run through. Unset: "
              "run.steps, or the steps that run.seconds allows.");
  options.add("run.threads", threads, {0, 1024}, "Threads; 0 for one on each core. They do not change the result.");
  options.add_path("run.init", init, {},
                   "A run folder or policy file whose weights, network options and normaliser to start from.");
  options.add("run.checkpoint_seconds", checkpoint_seconds, {0, 1e9},
              "The time between checkpoints; 0 for one each iteration.");
  options.add("run.rank_timeout", rank_timeout, {0.1, 1e9},
              "With MPI: the seconds that a rank waits for another before it ends the job.");
  options.add("run.trace", trace, "Write trace.json and profile.folded when the run ends.");
  options.assign_role(Role::resumable, {"run.steps", "run.seconds", "run.episodes", "run.until_return", "run.threads",
                                        "run.checkpoint_seconds", "run.rank_timeout", "run.trace"});
}

void RunOptions::declare_data(Options& options, bool is_of_games) {
  options.add_path("run.data", data, {"minari:"},
                   "Logged steps to learn from, or to fill the replay with: an .npz file, or minari:ID. For alphazero, "
                   "a file of games.");
  if (is_of_games) return;
  options.add("run.data_episodes", data_episodes, {1, 1e7},
              "Where the data is a Python function: the episodes that it plays.");
}

void EvalOptions::declare(Options& options) {
  options.add("eval.every", every, {0, 1e18},
              "Training steps between evaluations, which pick best.safetensors; 0 for one at the end only.");
  options.add("eval.episodes", episodes, {0, 1e6}, "Episodes in each of those evaluations; 0 for none at all.");
  options.add("eval.max_steps", max_steps, {1, 1e18}, "Where evaluation cuts short an episode that has not ended.");
  options.add("eval.opponents", opponents, "Games: those who share the episodes, each random, greedy or mcts:N.");
  options.add("eval.simulations", simulations, {0, 1e7},
              "Games, and MuZero: the policy's simulations for each move in an evaluation.");
  options.add("eval.env", env, "Another env with the same spaces, on which the best policy is picked. Unset: ENV.");
  options.add("eval.env_options", env_options, "Changes to that env's options, each as key=value, such as split=test.");
}

void register_algorithm(const NamedAlgorithm& algorithm) { listed_algorithms().push_back(algorithm); }

std::vector<std::string> algorithm_names() {
  std::vector<std::string> names;
  names.reserve(listed_algorithms().size());
  for (const NamedAlgorithm& algorithm : listed_algorithms()) names.emplace_back(algorithm.name);
  return names;
}

Setup::Setup(const std::string& algorithm, const std::string& env) : Setup(algorithm, choose_env(env)) {}

Setup::Setup(const std::string& algorithm, EnvChoice env)
    : run_{.algorithm = algorithm, .env = env.name},
      algorithm_(make_algorithm(algorithm)),
      env_(algorithm_->own_form_of(std::move(env))) {
  run_.declare(options_);
  if (algorithm_->takes_data() || algorithm_->takes_games()) run_.declare_data(options_, algorithm_->takes_games());
  placement_.declare(options_);
  eval_.declare(options_);
  env_.declare(options_);
  algorithm_->declare(options_);
  if (algorithm_->searches()) placement_.declare_search(options_);
  if (algorithm_->takes_curricula()) curriculum_.declare(options_);
}

void Setup::apply(const std::vector<Setting>& settings, Origin origin) {
  if (find_setting(settings, "run.steps") != nullptr || find_setting(settings, "run.seconds") != nullptr ||
      find_setting(settings, "run.episodes") != nullptr) {
    run_.steps = run_.episodes = std::nullopt;
    run_.seconds = run_.until_return = std::nullopt;
  }
  placement_.prepare_for(settings);
  const std::string algorithm = run_.algorithm;
  const std::string env = run_.env;
  for (const Setting& setting : settings) {
    if (is_stated_version(setting)) {
      if (setting.items[0] == "1") use_first_defaults();
      if (setting.items[0] == "1" && find_setting(settings, "run.precision") != nullptr) placement_.keep_cpu_in_fp32();
      continue;
    }
    if (setting.name.starts_with("curriculum.") && !algorithm_->takes_curricula())
      throw InputError(setting.at(fmt::format("{} follows no curriculum; ppo does", algorithm)));
    if (setting.name == "run.data" && !algorithm_->takes_data() && !algorithm_->takes_games())
      throw InputError(setting.at(
          fmt::format("{} takes no data; clone, iql, sac, td3 and dqn do, and alphazero takes games", algorithm)));
    options_.set(setting, origin);
    run_.env = full_env_name(run_.env);
    if (run_.algorithm == algorithm && run_.env == env) continue;
    throw InputError(setting.at(fmt::format("{} is {}, but the command is for {} on {}", setting.name,
                                            in_quotes(setting.items[0]), algorithm, env)));
  }
  // A length that was chosen for earlier schedules is not kept for a new one.
  for (const std::string& name : options_.moving_schedules()) {
    if (find_setting(settings, name) != nullptr && find_setting(settings, "run.schedule_steps") == nullptr)
      run_.schedule_steps = std::nullopt;
  }
}

void Setup::change_default(const std::string& assignment) {
  const Setting setting = parse_assignment(assignment);
  const auto option = std::ranges::find(options_.all(), setting.name, &Option::name);
  if (option != options_.all().end() && option->origin == Origin::built_in) options_.set(setting, Origin::preset);
}

void Setup::use_first_defaults() {
  is_first_version_ = true;
  for (const char* text :
       {"env.detect_images=false", "env.mask_order=sorted", "env.workers=0", "network.initial_std=1",
        "env.infer_layout=false", "env.max_rules=0", "env.rerank=0", "placement.envs=cpu", "run.precision=tf32",
        "search.precision=fp32", R"(alphazero.playing_search=["rule=puct","rescale=false","exploration=1.25"])"})
    change_default(text);
}

void Setup::observe_as(const Policy& policy) {
  const std::vector<Field>& fields = policy.spaces.observation;
  if (std::ranges::any_of(
          fields, [](const Field& field) { return field.shape.empty() && field.low.size() >= least_image_numbers; }) &&
      !has_image(fields))
    change_default("env.detect_images=false");
}

bool Setup::apply_preset_file(const std::string& name) {
  const auto preset = presets().find(name + ".toml");
  if (preset == presets().end()) return false;
  apply(parse_toml(preset->second, fmt::format("configs/{}", preset->first)), Origin::preset);
  return true;
}

void Setup::apply_preset(const std::vector<Setting>& config) {
  const Setting* version = find_setting(config, "version");
  const std::string env = run_.env.starts_with("gym:") ? "gym/" + run_.env.substr(4) : run_.env;
  const auto apply_versioned = [&](const std::string& name) {
    return version != nullptr && apply_preset_file(fmt::format("v{}/{}/{}", version->items[0], run_.algorithm, name));
  };
  if (apply_versioned(env) || apply_preset_file(run_.algorithm + "/" + env) || apply_versioned("default")) return;
  has_default_preset_ = apply_preset_file(run_.algorithm + "/default");
}

bool Setup::apply_image_presets() {
  if (!has_default_preset_ || !presets().contains(run_.algorithm + "/pixels/default.toml")) return false;
  build_env({});
  const EnvInfo info = env_.info();
  if (!has_image(info.spec.observation)) return false;
  apply_preset_file(run_.algorithm + "/pixels/default");
  apply_preset_file(run_.algorithm + "/pixels/" + info.family);
  return true;
}

void Setup::build_env(const std::string& data) {
  // network.shape counts every number of the observation, so none of them may become a byte.
  const auto shape = std::ranges::find(options_.all(), "network.shape", &Option::name);
  if (shape != options_.all().end() && shape->write() != "[]") change_default("env.detect_images=false");
  std::string source = options_.to_toml([](const std::string& name) { return name.starts_with("env."); }) + data;
  if (source == built_from_) return;
  env_.finalize(data, &options_);
  built_from_ = std::move(source);
}

void Setup::restore_env(const std::string& data) {
  if (eval_.opponents.empty()) throw InputError("eval.opponents needs at least one of random, greedy and mcts:N");
  for (const std::string& opponent : eval_.opponents) {
    if (!fixed_strategy(opponent))
      throw InputError(fmt::format("eval.opponents has {}; expected random, greedy or mcts:N", in_quotes(opponent)));
  }
  build_env(data);
}

void Setup::check_fits(const Policy& policy, const std::string& source) const {
  const std::vector<const Policy*> policies = policy.roles();
  const auto names = [](const auto& roles, const auto& name_of) {
    std::vector<std::string> all;
    all.reserve(roles.size());
    for (const auto& role : roles) all.push_back(name_of(role));
    return all.size() > 1 ? "the roles " + joined(all, ", ") : "one role";
  };
  const std::string own = names(policies, [](const Policy* role) { return role->role; });
  const std::string wanted = names(env_.roles(), [](const EnvSource& role) { return role.info().role; });
  if (own != wanted)
    throw InputError(fmt::format("{} has a policy for {}, but {} has {}", source, own, run_.env, wanted));
  for (std::size_t i = 0; i < policies.size(); ++i) {
    const EnvInfo env = env_.roles()[i].info();
    policies[i]->check_fits(env.spec, env.layout, env.name, source);
  }
}

EpisodePlan Setup::episode_plan(std::size_t episodes, std::uint64_t seed, Purpose purpose) const {
  return {.episodes = episodes,
          .seed = seed,
          .purpose = purpose,
          .max_steps = eval_.max_steps,
          .opponents = eval_.opponents,
          .simulations = eval_.simulations};
}

Evaluation Setup::play(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) const {
  std::optional<Evaluation> own = algorithm_->evaluate(policy, env, plan, threads);
  return own ? std::move(*own) : play_episodes(policy, env, plan, threads);
}

void Setup::finalize_placement(bool has_network) {
  if (!has_network && placement_.names_a_module())
    throw InputError(fmt::format("{} has no network for a backend, so it runs only on the device cpu", run_.algorithm));
  placement_.finalize();
}

void Setup::place() {
  std::optional<Workload> work = workload();
  if (!work) return;
  for (std::size_t* rows : {&work->acting_rows, &work->learning_rows, &work->envs})
    *rows = std::max<std::size_t>(*rows / Cluster::current().count(), 1);
  placement_.choose(*work, threads());
}

const Device& Setup::place_playing(const Policy& policy, std::size_t threads) {
  const bool has_network = policy.arrays.empty() && !policy.network.is_table();
  finalize_placement(has_network);
  if (has_network)
    placement_.choose({{acting_job(policy.network, Actor::outputs_for(policy.spaces.actions, policy.network), threads),
                        evaluation_batch_envs}});
  return *placement_.devices().acting;
}

std::size_t Setup::threads() const {
  if (run_.threads == 0 && env_.game() != nullptr && env_.game()->game().one_thread()) return 1;
  return run_.threads > 0 ? run_.threads
                          : std::clamp<std::size_t>(usable_cores() / Cluster::current().count_on_cores(), 1,
                                                    algorithm_->useful_threads());
}

void Setup::fit_preset_lengths() {
  const auto scale = [this](const char* name, std::optional<std::int64_t>& steps) {
    if (!steps || options_.set_by_user(name)) return;
    steps = static_cast<std::int64_t>(
        std::min(1e18, static_cast<double>(*steps) * static_cast<double>(algorithm_->agents())));
  };
  scale("run.steps", run_.steps);
  scale("run.schedule_steps", run_.schedule_steps);
  if (run_.seconds && !run_.steps && !options_.set_by_user("run.schedule_steps") && !is_first_version_)
    run_.schedule_steps = std::nullopt;
}

void Setup::finalize() {
  fit_preset_lengths();
  if (run_.trace && !profiler_compiled_in)
    throw InputError("--trace needs a build with the CMake option ROLLICK_PROFILER on");
  restore_env({});
  if (env_.is_absent()) {
    if (algorithm_->needs_env()) throw InputError(fmt::format("{} needs an env", run_.algorithm));
    eval_.episodes = 0;
  }
  if (!algorithm_->needs_env() && (run_.episodes || run_.until_return))
    throw InputError(
        fmt::format("{} plays no episodes as it learns, so stop it by --steps or --seconds", run_.algorithm));
  const auto searches = [](const std::string& opponent) {
    return fixed_strategy(opponent).value_or(Strategy()).searches();
  };
  if (env_.game() != nullptr &&
      (algorithm_->searches() || eval_.simulations > 0 || std::ranges::any_of(eval_.opponents, searches)))
    require_searchable(*env_.game());
  if (env_.has_roles() && !algorithm_->takes_roles())
    throw InputError(fmt::format("{} has agents with different roles, which only ppo takes", run_.env));
  const auto graph = std::ranges::find(options_.all(), "network.graph", &Option::name);
  if (graph != options_.all().end() && graph->write() && run_.init.empty())
    throw InputError("network.graph has layers but no weights, so start from the imported policy with --init");
  finalize_algorithm();
  if (const std::optional<UsualLengths> usual = algorithm_->usual_lengths(env_)) {
    if (run_.steps && options_.named("run.steps").origin == Origin::built_in) run_.steps = usual->steps;
    change_default(fmt::format("eval.every={}", usual->between_evaluations));
  }
  curriculum_.finalize(options_, env_);
  if (env_.has_roles() && !curriculum_.stages().empty())
    throw InputError("curriculum.stages needs agents that share one policy, but these have different roles");
  check_ranks();
  finalize_placement(workload().has_value());
  if (Cluster::current().is_first()) evaluation_env_ = open_evaluation_env(*this, eval_, evaluation_builder_);
  if (env_.info().one_batch && eval_.env.empty() && eval_.episodes > 0) {
    const char* remedy = "evaluation during training needs envs of its own, so pass a function that makes the env";
    if (options_.set_by_user("eval.episodes")) throw InputError(remedy);
    notice(fmt::format("there will be no best.safetensors: {}", remedy));
    eval_.episodes = 0;
  }
  check_memory();
  finalize_schedules();
}

// It leaves the algorithm fitted to another env, so only an error may follow.
std::string Setup::advice_on_images() {
  if (env_.has_roles()) return {};
  return advice_to_shrink(env_.info(), [this](const EnvSource& smaller) {
    try {
      algorithm_->finalize(options_, smaller);
      return algorithm_->bytes(smaller, threads()) <= usable_memory();
    } catch (const InputError&) {
      return false;
    }
  });
}

void Setup::finalize_algorithm() {
  try {
    algorithm_->finalize(options_, env_);
  } catch (const InputError&) {
    const std::string advice = has_huge_image(env_.info()) ? advice_on_images() : "";
    if (advice.empty()) throw;
    throw InputError(fmt::format("an image of {} is too large for a network in this memory; {}", run_.env, advice));
  }
}

void Setup::check_memory() {
  const Cluster& cluster = Cluster::current();
  const auto on_host = static_cast<double>(cluster.count_on_host());
  const double passing = cluster.count() > 1 ? (2 * on_host + 1) * algorithm_->replay_bytes(env_) : 0;  // A checkpoint.
  const double here = bytes() * on_host / static_cast<double>(cluster.count()) + passing;
  if (here <= usable_memory()) return;
  std::string remedy = fmt::format("lower {}", algorithm_->tuning_hints().memory);
  if (workload() && (options_.set_by_user("network.layers") || options_.set_by_user("network.width")))
    remedy += ", or the widths of network.layers or network.width";
  if (const std::string advice = advice_on_images(); !advice.empty()) remedy += "; or " + advice;
  throw InputError(fmt::format("this run needs about {} of memory, but may use only {}; {}", as_bytes(here),
                               as_bytes(usable_memory()), remedy));
}

void Setup::check_ranks() const {
  const std::size_t ranks = Cluster::current().count();
  if (ranks == 1) return;
  const auto [option, envs] = algorithm_->shared_envs();
  if (envs == 0) throw InputError(fmt::format("{} runs in one process; start it without a launcher", run_.algorithm));
  if (env_.info().fixed_count > 0)
    throw InputError("ranks cannot share one vector env; pass a function that makes one env");
  if (envs < ranks)
    throw InputError(fmt::format("{} is {} for all ranks together, but each of the {} needs one", option, envs, ranks));
}

void Setup::finalize_schedules() {
  const std::vector<std::string> moving = options_.moving_schedules();
  if (moving.empty()) return;
  if (!run_.schedule_steps) run_.schedule_steps = run_.steps;
  if (!run_.schedule_steps && run_.seconds) return;  // ScheduleClock measures it.
  if (!run_.schedule_steps) {
    throw InputError(fmt::format(
        "a schedule ({}) counts steps; set run.schedule_steps, or stop by --steps or --seconds", joined(moving, ", ")));
  }
  if (options_.set_by_user(moving[0]) && run_.steps > run_.schedule_steps) {
    notice(fmt::format("from step {} on (run.schedule_steps), each schedule ({}) stays at its last value",
                       with_commas(*run_.schedule_steps), joined(moving, ", ")));
  }
}

}  // namespace rollick
