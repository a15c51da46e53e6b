#include "envs/env_source.h"

#include <utility>

#include "core/spaces.h"
#include "envs/native_vec_env.h"

namespace rollick {

EnvSource::EnvSource(std::string name, std::shared_ptr<const detail::ErasedEnv> env)
    : name_(std::move(name)), env_(std::move(env)), max_steps_(env_->spec().max_steps) {}

void EnvSource::declare(Options& options) {
  options.add("env.max_steps", max_steps_, {0, 2'147'483'647},
              "An episode is truncated after this many steps; 0 for no limit. The default is the env's own.");
}

EnvInfo EnvSource::info() const {
  EnvInfo info{name_, env_->spec(), env_->has_masks()};
  info.spec.max_steps = static_cast<int>(max_steps_);
  return info;
}

std::unique_ptr<VecEnv> EnvSource::make(const EnvBatch& batch) const {
  return make_native_vec_env(env_, info(), batch);
}

double EnvSource::bytes_per_env() const {
  constexpr std::size_t copies = 5;  // The state itself, and a checkpoint on its way to the disk.
  constexpr std::size_t bookkeeping = 64;
  const EnvSpec spec = env_->spec();
  const std::size_t floats = 2 * padded(observation_size(spec.observation)) + 2 * padded(policy_width(spec.actions));
  return static_cast<double>(copies * (env_->state_size() + bookkeeping) + floats * sizeof(float));
}

}  // namespace rollick
