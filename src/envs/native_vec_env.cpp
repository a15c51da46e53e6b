#include "envs/native_vec_env.h"

#include <utility>

#include "envs/env_states.h"

namespace rollick {
namespace {

class NativeVecEnv final : public VecEnv {
 public:
  NativeVecEnv(std::shared_ptr<const detail::ErasedEnv> env, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices), states_(std::move(env), info(), rows()) {
    for (std::size_t i = 0; i < rows(); ++i) {
      states_.seed(i, generator(batch.seed, batch.indices.first + i, batch.purpose));
      states_.reset(i);
    }
  }

  std::string save() const override { return states_.save(); }
  void load(std::string_view records) override { states_.load(records); }

 private:
  void write_observations(EnvBuffers& out) override {
    states_.observe({0, rows()}, out.observations);
    states_.mask({0, rows()}, out.masks);
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    const std::size_t count = rows();
    states_.step({0, count}, actions);
    for (std::size_t i = 0; i < count; ++i) {
      const auto [reward, terminated] = states_.outcome(i);
      const bool truncated = states_.truncated(i);
      out.rewards[i] = reward;
      out.terminated[i] = terminated ? 1 : 0;
      out.truncated[i] = truncated ? 1 : 0;
      if (!truncated && !terminated) continue;
      states_.observe({i, 1}, out.final_observations);
      if (!terminated) states_.mask({i, 1}, out.final_masks);
      states_.reset(i);
    }
    write_observations(out);
  }

  EnvStates states_;
};

}  // namespace

std::unique_ptr<VecEnv> make_native_vec_env(std::shared_ptr<const detail::ErasedEnv> env, EnvInfo info,
                                            const EnvBatch& batch) {
  return std::make_unique<NativeVecEnv>(std::move(env), std::move(info), batch);
}

}  // namespace rollick
