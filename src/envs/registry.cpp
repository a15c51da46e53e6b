#include "envs/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

#include "core/spaces.h"
#include "core/text.h"
#include "envs/acrobot.h"
#include "envs/cartpole.h"
#include "envs/catch.h"
#include "envs/game_env.h"
#include "envs/grid/builder.h"
#include "envs/maze.h"
#include "envs/mountain_car.h"
#include "envs/no_env.h"
#include "envs/pendulum.h"
#include "envs/plugin.h"
#include "envs/python_env.h"
#include "envs/targets.h"
#include "games/azul.h"
#include "games/connect_four.h"
#include "games/tic_tac_toe.h"
#include "rollick/error.h"

namespace rollick {
namespace {

EnvEntry grid(std::string name, const char* map, const GridRules& rules) {
  return {std::move(name), [map, rules] { return make_grid_builder(map, rules); }};
}

EnvEntry native_entry(std::string name, std::shared_ptr<const detail::ErasedEnv> env) {
  return {std::move(name), [env = std::move(env)] { return make_fixed_builder({env}); }};
}

template <Env E>
EnvEntry built_in(std::string name) {
  return native_entry(std::move(name), std::make_shared<detail::EnvAdapter<E>>(E{}));
}

template <Game G>
Rules rules_of(const std::string& name, G game) {
  return {name, std::make_shared<detail::GameAdapter<G>>(std::move(game))};
}

class AzulBuilder final : public EnvBuilder {
 public:
  void declare(Options& options) override {
    options.add("env.players", players_, {2, 4}, "Azul: the number of players.");
  }
  BuiltEnv build(const std::string& /*stored*/) const override {
    return {.batched = make_game_env(rules_of("azul", Azul(players_)))};
  }

 private:
  std::size_t players_ = 2;
};

std::mutex registry_mutex;

std::vector<EnvEntry>& entries() {
  static std::vector<EnvEntry> all{
      built_in<CartPole>("cartpole"),
      built_in<Pendulum>("pendulum"),
      built_in<Acrobot>("acrobot"),
      built_in<MountainCar>("mountain-car"),
      built_in<ContinuousMountainCar>("mountain-car-continuous"),
      built_in<HiddenCartPole>("cartpole-hidden"),
      built_in<Catch>("catch"),
      {"targets", [] { return std::make_unique<TargetsBuilder>(); }},
      {"maze", make_maze_builder},
      grid("grid", "rooms", {.step_reward = -0.01, .hole_reward = -1}),
      grid("frozen-lake", "4x4", {.slip = 2.0 / 3}),
      grid("lake", "lake", {.step_reward = -1, .hole_reward = -5, .pay_on_exit = true}),
      game_entry(rules_of("tic-tac-toe", TicTacToe{})),
      game_entry(rules_of("connect-four", ConnectFour{})),
      {"azul", [] { return std::make_unique<AzulBuilder>(); }, EnvEntry::Kind::game},
  };
  return all;
}

/// A name is also part of a folder's name, and a word on a command line.
bool is_plain_name(const std::string& name) {
  const auto alphanumeric = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '_'; };
  return !name.empty() && name.size() <= 100 && alphanumeric(name[0]) && std::all_of(name.begin(), name.end(), allowed);
}

std::vector<std::string> names_of(std::optional<EnvEntry::Kind> kind) {
  const std::lock_guard lock(registry_mutex);
  std::vector<std::string> names;
  for (const EnvEntry& entry : entries()) {
    if (!kind || entry.kind == kind) names.push_back(entry.name);
  }
  return names;
}

}  // namespace

void register_entry(EnvEntry added) {
  const std::string owner = (added.kind == EnvEntry::Kind::game ? "game " : "env ") + in_quotes(added.name);
  if (!is_plain_name(added.name)) {
    throw InputError(owner + ": a name is up to 100 letters, digits, '-' and '_', and starts with a letter or digit");
  }
  const std::lock_guard lock(registry_mutex);
  for (const EnvEntry& entry : entries()) {
    if (entry.name == added.name) throw InputError(owner + " is already registered");
  }
  entries().push_back(std::move(added));
}

EnvEntry game_entry(const Rules& rules) {
  return {rules.name(), [rules] { return make_fixed_builder({.batched = make_game_env(rules)}); },
          EnvEntry::Kind::game};
}

void detail::register_erased_game(const std::string& name, std::shared_ptr<const ErasedGame> game) {
  register_entry(game_entry(Rules(name, std::move(game))));
}

void detail::register_erased_env(const std::string& name, std::shared_ptr<const ErasedEnv> env) {
  const std::string owner = "env " + in_quotes(name);
  const EnvSpec spec = env->spec();
  check_spec(spec, owner);
  if (!env->takes(spec.actions.kind)) {
    throw InputError(fmt::format("{}: the action that step takes does not fit {}; see rollick/env.h", owner,
                                 describe(spec.actions)));
  }
  const ObservationColumns columns(spec.observation);
  if (columns.numbers > 0 && !env->observes_numbers())
    throw InputError(owner + ": its real and discrete fields need observe; see rollick/env.h");
  if (columns.bytes > 0 && !env->observes_bytes())
    throw InputError(owner + ": its byte fields need observe_bytes; see rollick/env.h");
  if (env->has_masks() && spec.actions.kind == ActionSpace::Kind::box) {
    throw InputError(owner + ": legal_actions needs discrete actions, not a box");
  }
  register_entry(native_entry(name, std::move(env)));
}

std::vector<std::string> env_names() { return names_of(EnvEntry::Kind::env); }
std::vector<std::string> game_names() { return names_of(EnvEntry::Kind::game); }
std::vector<std::string> env_and_game_names() { return names_of(std::nullopt); }

std::vector<std::string> special_env_notes() {
  const std::lock_guard lock(registry_mutex);
  std::vector<std::string> notes;
  for (const EnvEntry& entry : entries()) {
    if (entry.kind == EnvEntry::Kind::special) notes.push_back(entry.note);
  }
  return notes;
}

std::string full_env_name(const std::string& name) {
  const auto absolute = [](const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal().string();
  };
  if (names_python_file(name)) return "gym:" + absolute(name.substr(name.starts_with("gym:") ? 4 : 0));
  return is_plugin_path(name) ? absolute(name) : name;
}

std::optional<Path> env_file(const std::string& name) {
  if (!names_python_file(name)) return is_plugin_path(name) ? std::optional<Path>(name) : std::nullopt;
  return name.substr(0, name.rfind(".py") + 3).substr(name.starts_with("gym:") ? 4 : 0);
}

std::string with_env_file(const std::string& name, const Path& file) {
  return names_python_file(name) ? "gym:" + file.string() + name.substr(name.rfind(".py") + 3) : file.string();
}

std::string short_env_name(const std::string& name) {
  std::string last = name.substr(name.find_last_of(":/\\") + 1, 100);
  for (const std::string_view ending : {".so", ".dll", ".dylib", ".py"}) {
    if (last.ends_with(ending)) last.resize(last.size() - ending.size());
  }
  std::erase_if(last, [](char letter) { return letter != '-' && letter != '_' && !is_plain_name({letter}); });
  return last.empty() ? "env" : last;
}

EnvChoice choose_env(const std::string& name) {
  if (is_plugin_path(name)) return {full_env_name(name), make_plugin_builder(full_env_name(name))};
  if (is_python_name(name) || names_python_file(name)) {
    const std::string full = full_env_name(name);
    return {full, make_python_builder(
                      [full](const std::string& options) { return python_host(full).opener_for(full)(options); })};
  }
  if (is_python_object(name)) {
    if (PythonOpener lent = LentPythonEnv::find(name)) return {name, make_python_builder(std::move(lent))};
    throw InputError(
        fmt::format("the env {} was an object in a Python program, so pass it again, as in "
                    "rollick.evaluate(run, env) or rollick.resume(run, env)",
                    in_quotes(name)));
  }
  {
    const std::lock_guard lock(registry_mutex);
    for (const EnvEntry& entry : entries()) {
      if (entry.name == name) return {name, entry.make_builder()};
    }
  }
  if (name == no_env_name) return {name, make_no_env_builder()};
  const bool versioned = name.find("-v") != std::string::npos && name.back() >= '0' && name.back() <= '9';
  throw InputError(
      fmt::format("unknown env {}; {}{}", in_quotes(name),
                  versioned ? fmt::format("for Gymnasium's, write {}; otherwise, ", in_quotes("gym:" + name)) : "",
                  name_hint(name, env_and_game_names(), "'rollick list' shows them")));
}

EnvSource find_env(const std::string& name) {
  EnvSource source(choose_env(name));
  source.finalize();
  return source;
}

}  // namespace rollick
