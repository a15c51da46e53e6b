#include "envs/env_source.h"

#include <utility>

#include "core/spaces.h"
#include "envs/native_vec_env.h"

namespace rollick {

EnvSource::EnvSource(std::string name, std::shared_ptr<const detail::ErasedEnv> env)
    : name_(std::move(name)), built_{std::move(env)}, spec_(built_.env->spec()) {}

EnvSource::EnvSource(std::string name, std::shared_ptr<EnvBuilder> builder)
    : name_(std::move(name)), builder_(std::move(builder)) {
  settle();
}

void EnvSource::settle(const std::string& stored_data) {
  if (!builder_) return;
  built_ = builder_->build(stored_data);
  spec_ = built_.env->spec();
}

void EnvSource::declare(Options& options) {
  options.add("env.max_steps", max_steps_, {0, 2'147'483'647},
              "An episode is truncated after this many steps; 0 for no limit. Unset: the env's own.");
  if (builder_) builder_->declare(options);
}

EnvInfo EnvSource::info() const {
  EnvInfo info{name_, spec_, built_.env->has_masks()};
  if (max_steps_) info.spec.max_steps = static_cast<int>(*max_steps_);
  return info;
}

std::unique_ptr<VecEnv> EnvSource::make(const EnvBatch& batch) const {
  return make_native_vec_env(built_.env, info(), batch);
}

double EnvSource::bytes_per_env() const {
  constexpr std::size_t copies = 5;  // The state itself, and a checkpoint on its way to the disk.
  constexpr std::size_t bookkeeping = 64;

  const std::size_t floats = 2 * padded(observation_size(spec_.observation)) + 3 * padded(policy_width(spec_.actions));
  return static_cast<double>(copies * (built_.env->state_size() + bookkeeping) + floats * sizeof(float));
}

}  // namespace rollick
