#include "envs/registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

#include "core/spaces.h"
#include "core/text.h"
#include "envs/acrobot.h"
#include "envs/cartpole.h"
#include "envs/grid/builder.h"
#include "envs/mountain_car.h"
#include "envs/pendulum.h"
#include "rollick/error.h"

namespace rollick {
namespace {

struct Entry {
  std::string name;
  std::shared_ptr<const detail::ErasedEnv> env;
  std::function<std::unique_ptr<EnvBuilder>()> make_builder{};  ///< In place of `env`.
};

Entry grid(std::string name, const char* map, const GridRules& rules) {
  return {std::move(name), nullptr, [map, rules] { return make_grid_builder(map, rules); }};
}

template <Env E>
Entry built_in(std::string name) {
  return {std::move(name), std::make_shared<detail::EnvAdapter<E>>(E{})};
}

std::mutex mutex;

std::vector<Entry>& entries() {
  static std::vector<Entry> all{
      built_in<CartPole>("cartpole"),
      built_in<Pendulum>("pendulum"),
      built_in<Acrobot>("acrobot"),
      built_in<MountainCar>("mountain-car"),
      built_in<ContinuousMountainCar>("mountain-car-continuous"),
      grid("grid", "rooms", {.step_reward = -0.01, .hole_reward = -1}),
      grid("frozen-lake", "4x4", {.slip = 2.0 / 3}),
      grid("lake", "lake", {.step_reward = -1, .hole_reward = -5, .pay_on_exit = true}),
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

}  // namespace

void detail::register_erased_env(const std::string& name, std::shared_ptr<const ErasedEnv> env) {
  const std::string owner = "env " + in_quotes(name);
  if (!is_plain_name(name)) {
    throw InputError(owner + ": a name is up to 100 letters, digits, '-' and '_', and starts with a letter or digit");
  }
  const EnvSpec spec = env->spec();
  check_spec(spec, owner);
  if (!env->takes(spec.actions.kind)) {
    throw InputError(fmt::format("{}: the action that step takes does not fit {}; see rollick/env.h", owner,
                                 describe(spec.actions)));
  }
  if (env->has_masks() && spec.actions.kind == ActionSpace::Kind::box) {
    throw InputError(owner + ": legal_actions needs discrete actions, not a box");
  }
  const std::lock_guard lock(mutex);
  for (const Entry& entry : entries()) {
    if (entry.name == name) throw InputError(owner + " is already registered");
  }
  entries().push_back({name, std::move(env)});
}

std::vector<std::string> env_names() {
  const std::lock_guard lock(mutex);
  std::vector<std::string> names;
  for (const Entry& entry : entries()) names.push_back(entry.name);
  return names;
}

EnvSource find_env(const std::string& name) {
  {
    const std::lock_guard lock(mutex);
    for (const Entry& entry : entries()) {
      if (entry.name == name) return entry.env ? EnvSource(name, entry.env) : EnvSource(name, entry.make_builder());
    }
  }
  throw InputError(
      fmt::format("unknown env {}; {}", in_quotes(name), name_hint(name, env_names(), "'rollick list' shows them")));
}

}  // namespace rollick
