#include "envs/plugin.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

#include "core/hash.h"
#include "core/os/library.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "envs/game_env.h"
#include "envs/python_env.h"
#include "rollick/error.h"
#include "rollick/plugin.h"

namespace rollick {
namespace {

constexpr int max_space_size = 1 << 24;
constexpr std::size_t max_state_size = std::size_t{1} << 30;

RollickRandom c_random_of(Random& random) {
  return {[](RollickRandom* self) { return static_cast<Random*>(self->generator)->uniform(); },
          [](RollickRandom* self) { return static_cast<Random*>(self->generator)->normal(); }, &random};
}

std::vector<float> bounds(const RollickSpace& space, const float* given, float absent) {
  const auto size = static_cast<std::size_t>(space.size);
  return given != nullptr ? std::vector(given, given + size) : std::vector(size, absent);
}

Field field_of(const RollickSpace& space) {
  Field field = Field::real("observation", bounds(space, space.low, -INFINITY), bounds(space, space.high, INFINITY));
  for (std::size_t i = 0; space.counts != nullptr && i < field.low.size(); ++i) {
    field.type = Field::Type::discrete;
    field.low[i] = 0;
    field.high[i] = static_cast<float>(space.counts[i]) - 1;
  }
  return field;
}

/// How many numbers at the start of a space are discrete.
int discrete_parts(const RollickSpace& space) {
  return space.counts == nullptr
             ? 0
             : static_cast<int>(std::find(space.counts, space.counts + space.size, 0) - space.counts);
}

ActionSpace actions_of(const RollickSpace& space) {
  const int parts = discrete_parts(space);
  const auto of_reals = [&](const float* given, float absent) {
    const std::vector<float> all = bounds(space, given, absent);
    return std::vector(all.begin() + parts, all.end());
  };
  if (parts == 0) return ActionSpace::box(of_reals(space.low, -INFINITY), of_reals(space.high, INFINITY));
  const std::vector<int> choices(space.counts, space.counts + parts);
  if (parts < space.size)
    return ActionSpace::mixed(choices, of_reals(space.low, -INFINITY), of_reals(space.high, INFINITY));
  return parts == 1 ? ActionSpace::discrete(choices[0]) : ActionSpace::multi_discrete(choices);
}

std::vector<Field> fields_of(const RollickEnv& env) {
  std::vector<Field> fields;
  if (env.observation.size > 0) fields.push_back(field_of(env.observation));
  for (const RollickBytes& array : std::span(env.byte_arrays, static_cast<std::size_t>(env.byte_array_count))) {
    const int* end = std::find(std::begin(array.shape), std::end(array.shape), 0);
    fields.push_back(Field::bytes(array.name != nullptr ? array.name : "", {std::begin(array.shape), end}));
  }
  return fields;
}

/// The members that the plug-in's version lacks are zeros.
RollickEnv checked(const RollickEnv* given, const std::string& name) {
  const auto require = [&name](bool holds, std::string_view rule) {
    if (!holds) throw InputError(fmt::format("{}: {}", name, rule));
  };
  require(given != nullptr, "rollick_env returned null");
  require(given->version >= 1, "set version to ROLLICK_PLUGIN_VERSION");
  require(given->version <= ROLLICK_PLUGIN_VERSION,
          fmt::format("it is for version {} of the plug-in interface, and this rollick knows up to {}; upgrade rollick",
                      given->version, ROLLICK_PLUGIN_VERSION));
  RollickEnv env{};
  std::memcpy(&env, given, given->version == 1 ? offsetof(RollickEnv, byte_array_count) : sizeof env);
  const bool has_bytes = env.byte_array_count != 0;
  const bool only_bytes = has_bytes && env.observation.size == 0;
  require(!has_bytes || (env.byte_array_count > 0 && env.byte_arrays != nullptr && env.observe_bytes != nullptr),
          "with a byte_array_count, it needs byte_arrays and observe_bytes");
  require(env.state_size > 0 && env.state_size <= max_state_size, "state_size must be from 1 byte to 1 GiB");
  require(env.reset != nullptr && env.step != nullptr && (env.observe != nullptr || only_bytes),
          "it needs reset, step and observe");
  for (const RollickSpace& space : {only_bytes ? env.actions : env.observation, env.actions})
    require(space.size > 0 && space.size <= max_space_size,
            "observation.size and actions.size must be from 1 to 16,777,216");
  const RollickSpace& actions = env.actions;
  const int parts = discrete_parts(actions);
  require(
      actions.counts == nullptr || std::count(actions.counts, actions.counts + actions.size, 0) == actions.size - parts,
      "a 0 in actions.counts marks a real number, and those come after all the discrete ones");
  require(actions.counts == nullptr || parts > 0, "actions.counts must start with a number of choices, or be null");
  require(env.legal_actions == nullptr || parts > 0, "legal_actions needs discrete actions");
  return env;
}

class PluginEnv final : public detail::ErasedEnv {
 public:
  PluginEnv(Library library, const RollickEnv& env, std::string identity)
      : library_(std::move(library)),
        env_(env),
        spec_{fields_of(env), actions_of(env.actions), env.max_steps, std::move(identity)} {}

  EnvSpec spec() const override { return spec_; }
  std::size_t state_size() const override { return env_.state_size; }
  bool has_masks() const override { return env_.legal_actions != nullptr; }
  bool takes(ActionSpace::Kind /*kind*/) const override { return true; }

  void reset(void* state, Random& random) const override {
    std::memset(state, 0, env_.state_size);
    RollickRandom c_random = c_random_of(random);
    env_.reset(state, &c_random);
  }

  void step(const detail::StepArrays& batch) const override {
    for (std::size_t i = 0; i < batch.count; ++i) {
      RollickRandom c_random = c_random_of(batch.randoms[i]);
      Outcome& outcome = batch.outcomes[i] = {};
      outcome.reward = env_.step(static_cast<char*>(batch.states) + i * env_.state_size,
                                 batch.values + i * batch.action_size, &outcome.terminated, &c_random);
    }
  }

  void observe(const void* states, std::size_t count, float* out, std::size_t /*size*/,
               std::size_t stride) const override {
    for (std::size_t i = 0; env_.observation.size > 0 && i < count; ++i)
      env_.observe(state(states, i), out + i * stride);
  }

  void observe_bytes(const void* own, std::span<std::uint8_t> bytes) const override {
    env_.observe_bytes(own, bytes.data());
  }

  void legal_actions(const void* states, std::size_t count, bool* out, std::size_t size) const override {
    for (std::size_t i = 0; i < count; ++i) env_.legal_actions(state(states, i), out + i * size);
  }

 private:
  const void* state(const void* states, std::size_t index) const {
    return static_cast<const char*>(states) + index * env_.state_size;
  }

  Library library_;
  RollickEnv env_;
  EnvSpec spec_;
};

class PluginBuilder final : public EnvBuilder {
 public:
  explicit PluginBuilder(Path path) : path_(std::move(path)) {}

  void declare(Options& /*options*/) override {}

  BuiltEnv build(const std::string& /*stored*/) const override {
    const std::string name = path_.string();
    const std::string identity =
        fmt::format("plug-in {:016x}", hash_of(read_file(path_, static_cast<std::uint64_t>(usable_memory()))));
    const Library library(path_);
    if (auto* game_for = library.find<const detail::ErasedGame*(int)>("rollick_game")) {
      library.keep_loaded();  // An exception of the game's may outlive the game.
      const detail::ErasedGame* game = game_for(detail::game_abi);
      const bool has_traits = game != nullptr;
      if (!has_traits) game = game_for(detail::game_abi - 1);
      if (game == nullptr)
        throw InputError(fmt::format(
            "{} was built for another release of rollick, or with another C++ library; build it again", name));
      return {.batched = make_game_env(Rules(name, {std::shared_ptr<void>(), game}, identity, has_traits))};
    }
    auto* describe = library.find<decltype(rollick_env)>("rollick_env");
    if (describe == nullptr)
      throw InputError(
          fmt::format("{} is not a plug-in: it has no rollick_env and no ROLLICK_GAME; see docs/plugins.md", name));
    auto env = std::make_shared<PluginEnv>(library, checked(describe(), name), identity);
    check_spec(env->spec(), name);
    return {std::move(env)};
  }

 private:
  Path path_;
};

}  // namespace

bool is_plugin_path(const std::string& name) {
  return !is_python_name(name) && !is_python_object(name) && !names_python_file(name) &&
         (Path(name).has_parent_path() || name.ends_with(".so") || name.ends_with(".dll") || name.ends_with(".dylib"));
}

std::unique_ptr<EnvBuilder> make_plugin_builder(const Path& path) { return std::make_unique<PluginBuilder>(path); }

}  // namespace rollick
