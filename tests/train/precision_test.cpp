// bf16 and int8 on the CPU. A machine without their instructions runs the scalar units.

#include <gtest/gtest.h>

#include "core/os/files.h"
#include "envs/registry.h"
#include "learn/alphazero/alphazero.h"
#include "learn/ppo/algorithm.h"
#include "rollick/rollick.h"
#include "support/bodies.h"
#include "support/errors.h"
#include "support/learning.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

using kernels::LowPrecision;

/// While this lives, the machine has no instructions for either precision.
struct OtherHardware {
  OtherHardware() { use(true); }
  OtherHardware(const OtherHardware&) = delete;
  OtherHardware& operator=(const OtherHardware&) = delete;
  ~OtherHardware() { use(false); }

  static void use(bool scalar) {
    for (const LowPrecision precision : {LowPrecision::bf16, LowPrecision::int8})
      kernels::use_dot_unit(precision, scalar ? kernels::dot_units(precision).size() - 1 : 0);
  }
};

TEST(LowPrecision, TheGradientInBf16IsNearTheExactOne) {
  Random random(1);
  for (const NetworkOptions& options : {NetworkOptions{.hidden = {40, 33, 50}, .shared = true},
                                        NetworkOptions{.hidden = {48}, .layer_norm = true, .residual_blocks = 1}}) {
    const Sample sample = ppo_sample(options, 150, random);
    const std::vector<float> exact = SampleTrainer(sample, native_device()).gradient();
    const std::vector<float> low = SampleTrainer(sample, native_device_in(LowPrecision::bf16)).gradient();
    EXPECT_TRUE(same_gradient(sample.spec, low, exact, 0.1));
    EXPECT_FALSE(same_gradient(sample.spec, low, exact, 1e-5));
  }
}

TEST(LowPrecision, Int8FollowsTheWeightsAsTheyChange) {
  Random random(2);
  Sample sample = ppo_sample({.hidden = {40, 48}}, 20, random);
  const SampleTrainer acting(sample, native_device_in(LowPrecision::int8));
  const std::unique_ptr<Inference> inference = acting->inference({"value"});
  sample.draw_parameters(random);
  acting->set_parameters(sample.parameters);
  Matrix low(1, 20);
  Matrix exact(1, 20);
  inference->run(sample.inputs(), low);
  native_device().make_inference(sample.spec, sample.parameters, {"value"})->run(sample.inputs(), exact);
  EXPECT_TRUE(all_close(low, exact, 0.03));
  EXPECT_FALSE(all_close(low, exact, 1e-5));
}

TEST(LowPrecision, NeitherThreadsNorAResumeChangeABit) {
  const Device* bf16 = &native_device_in(LowPrecision::bf16);
  const auto ppo = [&](std::size_t threads) {
    return Learning(make_ppo(), find_env("pendulum"),
                    "ppo.envs=6 ppo.horizon=8 ppo.minibatch=24 ppo.shards=3 ppo.epochs=1 network.hidden=[32,32]",
                    threads, 1, {bf16, bf16});
  };
  const auto alphazero = [&](std::size_t threads) {
    return Learning(make_alphazero(), built_in("tic-tac-toe", {}),
                    "alphazero.games=5 alphazero.horizon=6 alphazero.minibatch=16 alphazero.passes=1 "
                    "search.simulations=3 network.hidden=[32,32]",
                    threads, 1, {&native_device_in(LowPrecision::int8), bf16});
  };
  const auto check = [](const auto& make) {
    Learning whole = make(1);
    Learning first = make(2);
    Learning second = make(3);
    whole.iterate(4);
    first.iterate(2);
    second.learner->load(first.saved());
    second.iterate(2);
    EXPECT_TRUE(second.state() == whole.state());
  };
  check(ppo);
  check(alphazero);
}

TrainOptions wide_alphazero(const Path& out, const std::vector<std::string>& more) {
  TrainOptions options{.algorithm = "alphazero", .env = "tic-tac-toe", .out = out, .quiet = true};
  options.settings = {"alphazero.games=2",  "alphazero.horizon=10",     "alphazero.minibatch=8",
                      "alphazero.passes=1", "search.simulations=2",     "eval.episodes=0",
                      "run.steps=40",       "network.hidden=[128,128]", "run.device=cpu"};
  options.settings.insert(options.settings.end(), more.begin(), more.end());
  return options;
}

TEST(LowPrecision, OnOtherHardwareARunResumesInFp32WithANoticeAndKeepsItsConfig) {
  const TemporaryFolder folder;
  train(wide_alphazero(folder / "run", {"run.precision=bf16", "search.precision=int8"}));
  std::filesystem::copy(folder / "run", folder / "copy", std::filesystem::copy_options::recursive);
  resume({folder / "copy", {"run.steps=80", "run.precision=fp32", "search.precision=fp32"}, true});
  const OtherHardware other;
  testing::internal::CaptureStderr();
  resume({folder / "run", {"run.steps=80"}, true});
  const std::string notices = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(mentions(notices, "no instructions for bf16"));
  EXPECT_TRUE(mentions(notices, "no instructions for int8"));
  EXPECT_TRUE(read_file(folder / "run/policy.safetensors", 1'000'000) ==
              read_file(folder / "copy/policy.safetensors", 1'000'000));
  EXPECT_TRUE(mentions(read_file(folder / "run/config.toml", 100'000), "precision = \"int8\""));
}

TEST(LowPrecision, AutoRecordsFp32WhereThereAreNoInstructions) {
  const TemporaryFolder folder;
  const OtherHardware other;
  train(wide_alphazero(folder / "run", {}));
  const std::string config = read_file(folder / "run/config.toml", 100'000);
  EXPECT_TRUE(mentions(config, "precision = \"tf32\""));
  EXPECT_TRUE(mentions(config, "precision = \"fp32\""));
}

}  // namespace
}  // namespace rollick
