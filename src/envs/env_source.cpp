#include "envs/env_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/spaces.h"
#include "envs/native_vec_env.h"
#include "rollick/error.h"

namespace rollick {

namespace {

class FixedBuilder final : public EnvBuilder {
 public:
  explicit FixedBuilder(BuiltEnv env) : env_(std::move(env)) {}
  void declare(Options& /*options*/) override {}
  BuiltEnv build(const std::string& /*stored*/) const override { return env_; }
  std::unique_ptr<EnvBuilder> another() const override { return std::make_unique<FixedBuilder>(env_); }

 private:
  BuiltEnv env_;
};

}  // namespace

std::size_t fitting_env_count(const EnvInfo& env, const Options& options, const char* option, std::size_t wanted) {
  if (env.fixed_count == 0 || env.fixed_count == wanted) return wanted;
  if (!options.set_by_user(option)) return env.fixed_count;
  throw InputError(fmt::format("{} is {}, but {} has {}; for another count, pass a function that makes one env", option,
                               wanted, env.name, env.fixed_count));
}

std::unique_ptr<EnvBuilder> make_fixed_builder(BuiltEnv env) { return std::make_unique<FixedBuilder>(std::move(env)); }

EnvSource::EnvSource(std::string name, std::shared_ptr<const detail::ErasedEnv> env)
    : EnvSource({std::move(name), make_fixed_builder({std::move(env)})}) {
  finalize();
}

EnvSource::EnvSource(EnvChoice choice) : name_(std::move(choice.name)), builder_(std::move(choice.builder)) {}

std::vector<std::string> game_options_in(std::string_view toml) {
  const std::vector<Setting> settings = parse_toml(toml, "the game's options");
  // A Python game has the options of every Python env too, but only its keywords reach it.
  const std::string_view prefix = find_setting(settings, "env.masks") != nullptr ? "env.kwargs." : "env.";
  std::vector<std::string> words;
  for (const Setting& setting : settings) {
    if (setting.name.starts_with(prefix))
      words.push_back(fmt::format("env.{}={}", setting.name.substr(prefix.size()), setting.literal));
  }
  std::ranges::sort(words);
  return words;
}

void EnvSource::finalize(const std::string& stored_data, const Options* options) {
  built_ = builder_->build(stored_data);
  game_.reset();
  if (const Rules* rules = built_.batched ? built_.batched->rules() : nullptr) {
    auto game = std::make_shared<Rules>(*rules);
    if (options != nullptr)
      game->options =
          game_options_in(options->to_toml([](const std::string& name) { return name.starts_with("env."); }));
    game_ = std::move(game);
  }
  info_ = built_.batched ? built_.batched->info() : EnvInfo{{}, built_.env->spec(), built_.env->has_masks()};
  info_.name = name_;
  if (max_steps_ && game() != nullptr)
    throw InputError(fmt::format("{} is a game, which ends by its own rules, so it takes no env.max_steps", name_));
  if (max_steps_ && !info_.length_option.empty())
    throw InputError(fmt::format("{} takes {} in place of env.max_steps", name_, info_.length_option));
  roles_.clear();
  if (!built_.batched) return;
  for (const std::shared_ptr<const BatchedEnv>& batched : built_.batched->roles()) {
    EnvSource& role = roles_.emplace_back(EnvChoice{name_, make_fixed_builder({.batched = batched})});
    role.max_steps_ = max_steps_;
    role.finalize();
  }
}

void EnvSource::declare(Options& options) {
  options.add("env.max_steps", max_steps_, {0, 2'147'483'647},
              "An episode is truncated after this many steps; 0 for no limit. Unset: the env's own.");
  builder_->declare(options);
}

EnvInfo EnvSource::info() const {
  EnvInfo info = info_;
  if (max_steps_) info.spec.max_steps = static_cast<int>(*max_steps_);
  return info;
}

std::unique_ptr<VecEnv> EnvSource::make(const EnvBatch& batch) const {
  if (has_roles()) throw InputError(fmt::format("{} has agents with different roles, which only ppo takes", name_));
  return built_.batched ? built_.batched->make(info(), batch) : make_native_vec_env(built_.env, info(), batch);
}

ConfiguredEnv::ConfiguredEnv(EnvChoice env, const std::vector<Setting>& settings) : source_(std::move(env)) {
  source_.declare(options_);
  for (const Setting& setting : settings) options_.set(setting, Origin::user);
  source_.finalize({}, &options_);
}

double EnvSource::bytes_per_env() const {
  constexpr std::size_t copies = 5;  // The state itself, and a checkpoint on its way to the disk.
  constexpr std::size_t bookkeeping = 64;

  const std::size_t floats =
      2 * padded(observation_size(info_.spec.observation)) + 3 * padded(policy_width(info_.spec.actions));
  const std::size_t state = built_.batched ? built_.batched->state_size() : built_.env->state_size();
  return static_cast<double>(copies * (state + bookkeeping) + info_.agents * floats * sizeof(float));
}

}  // namespace rollick
