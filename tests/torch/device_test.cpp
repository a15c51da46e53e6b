// What every device must do besides arithmetic, and what only the mock can show.

#include <gtest/gtest.h>

#include <numeric>

#include "core/profiler.h"
#include "cuda/board_block.h"
#include "domains/narde/device_boards.h"
#include "envs/registry.h"
#include "report/traces.h"
#include "support/bodies.h"
#include "support/errors.h"
#include "support/test_envs.h"
#include "torch/on_each_device.h"
#include "torch/small_ppo.h"

namespace rollick {
namespace {

ROLLICK_SUITE_ON_EACH_DEVICE(EveryDevice);

Sample sample_of(const std::string& kind, std::size_t rows = 100) {
  Random random(4);
  return ppo_sample(random_network(kind, random), rows, random);
}

UpdateStats take_steps(const SampleTrainer& trainer, int count, double kl_limit = 0) {
  for (int i = 0; i < count; ++i) {
    trainer.add_gradient();
    trainer->step({.learning_rate = 0.01, .epsilon = 1e-3}, kl_limit);
  }
  return trainer->finish();
}

void add_first_rows(const SampleTrainer& trainer, const Sample& sample, std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  trainer->add_gradient(std::array{std::span<const std::uint32_t>(rows)}, sample.losses);
}

double relative_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  double error = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) error += std::pow(actual[i] - expected[i], 2);
  return std::sqrt(error / std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
}

TEST_P(EveryDevice, EstimatesAdvantagesAsTheCpuDoes) {
  if (!device().has_kernels()) GTEST_SKIP() << "it has no kernels";
  Random random;
  const Matrix rewards = random_matrix(9, 300, random);
  const Matrix values = random_matrix(10, 300, random);
  Matrix continues(9, 300);
  Matrix finals(9, 300);
  for (std::size_t i = 0; i < continues.rows() * 300; ++i) {
    continues[i / 300][i % 300] = random.below(4) > 0 ? 1 : 0;
    finals[i / 300][i % 300] = continues[i / 300][i % 300] == 0 ? static_cast<float>(random.below(2)) : 0;
  }
  Matrix actual(9, 300);
  Matrix expected(9, 300);
  device().estimate_advantages({rewards, values, continues, finals}, 0.9F, 0.8F, actual);
  native_device().estimate_advantages({rewards, values, continues, finals}, 0.9F, 0.8F, expected);
  EXPECT_TRUE(all_close(actual, expected, 1e-5));
}

/// Two blocks and a part of one. Every third board has a wall.
struct Boards {
  static constexpr std::size_t count = 300;

  Boards() {
    Random random;
    for (std::size_t row = 0; row < count; ++row) {
      std::int8_t* board = &boards[row * narde::points];
      board[11] = -15;
      for (int i = 0; i < 12; ++i) {
        const int point = row % 3 == 0 && i < 6 ? i : random.below(narde::points);
        if (point != 11) ++board[point];
      }
      for (const std::size_t die : {0U, 1U}) turns[4 * row + die] = static_cast<std::int8_t>(1 + random.below(6));
    }
  }

  std::vector<std::int8_t> results(BoardOperation operation, const Device& device) const {
    const std::size_t width = result_width(operation);
    std::vector<std::int8_t> out(count * width, 7);
    run_on_boards({operation,
                   {boards.data(), count, narde::points, narde::points},
                   {turns.data(), count, 4, 4},
                   {out.data(), count, width, width}},
                  device);
    return out;
  }

  std::vector<std::int8_t> boards = std::vector<std::int8_t>(count * narde::points);
  std::vector<std::int8_t> turns = std::vector<std::int8_t>(count * 4);
};

TEST_P(EveryDevice, RunsNardesOperationsAsTheCpuDoes) {
  if (!device().has_kernels()) GTEST_SKIP() << "it has no kernels";
  const Boards given;
  for (const BoardOperation operation : {BoardOperation::rotation, BoardOperation::blocks, BoardOperation::actions}) {
    const std::vector<std::int8_t> expected = given.results(operation, native_device());
    EXPECT_LT(std::ranges::count(expected, 0), std::ssize(expected) - 10);
    EXPECT_EQ(given.results(operation, device()), expected);
  }
}

template <typename Body>
void expect_blocks_to_cover(BoardOperation operation) {
  const Boards given;
  std::vector<std::int8_t> out(Boards::count * Body::result_width);
  const Body body{{given.boards.data(), given.turns.data(), out.data()}};
  for (std::size_t first = 0; first < Boards::count; first += cuda::block_threads) {
    const auto rows = static_cast<unsigned>(std::min<std::size_t>(Boards::count - first, cuda::block_threads));
    cuda::BoardBlock<Body> block{};
    for (unsigned thread = 0; thread < cuda::block_threads; ++thread) block.load(body, first, rows, thread);
    for (unsigned thread = 0; thread < cuda::block_threads; ++thread) block.compute(rows, thread);
    for (unsigned thread = 0; thread < cuda::block_threads; ++thread) block.store(body, first, rows, thread);
  }
  EXPECT_EQ(out, given.results(operation, native_device()));
}

TEST(BoardBlock, ItsThreadsCoverEveryBoardBetweenThem) {
  expect_blocks_to_cover<libtorch::RotateBoards>(BoardOperation::rotation);
  expect_blocks_to_cover<libtorch::FindBlocks>(BoardOperation::blocks);
  expect_blocks_to_cover<libtorch::FindActions>(BoardOperation::actions);
}

TEST_P(EveryDevice, LowPrecisionIsNearTheGradientAndNotEqualToIt) {
  for (const char* kind : {"dense", "residual", "attention", "gru"}) {
    const Sample sample = sample_of(kind, 40);
    const std::vector<float> exact = SampleTrainer(sample, native_device()).gradient();
    for (const std::string precision : {"bf16", "fp16"}) {
      const SampleTrainer trainer(sample, device({precision}));
      OptimizerState state = trainer->state();
      state.loss_scale = 8;
      trainer->restore(state);
      const double error = relative_error(trainer.gradient(), exact);
      EXPECT_LT(error, precision == "bf16" ? 0.2 : 0.05) << kind << " in " << precision;
      EXPECT_GT(error, 1e-5) << kind << " in " << precision;
    }
  }
}

TEST_P(EveryDevice, LossScalingSkipsOverflowsThenGrowsAndIsSaved) {
  const Sample sample = sample_of("dense");
  const SampleTrainer trainer(sample, device({"fp16"}));
  take_steps(trainer, 1);  // The losses are sums, not means, so the first scale is far too large.
  EXPECT_EQ(trainer->parameters(), sample.parameters);
  EXPECT_EQ(trainer->state().loss_scale, 32'768);
  take_steps(trainer, 19);
  OptimizerState state = trainer->state();
  EXPECT_GT(state.steps, 0);
  EXPECT_EQ(state.loss_scale, std::pow(2, 16 - (20 - state.steps)));

  const SampleTrainer resumed(sample, device({"fp16"}));
  state.loss_scale = 2;
  state.good_steps = 1999;
  resumed->restore(state);
  take_steps(resumed, 2);
  EXPECT_EQ(resumed->state().loss_scale, 4);
  EXPECT_EQ(resumed->state().steps, state.steps + 2);
}

TEST_P(EveryDevice, LossScalingKeepsAGradientThatWouldUnderflow) {
  Sample sample = sample_of("residual");
  for (Loss& loss : sample.losses) loss.settings.weight = 1e-8F;
  EXPECT_LT(relative_error(SampleTrainer(sample, device({"fp16"})).gradient(),
                           SampleTrainer(sample, native_device()).gradient()),
            0.05);
}

TEST_P(EveryDevice, ANanIsReportedAtTheEndAndChangesNothing) {
  Sample sample = sample_of("dense");
  sample.dataset[3][sample.losses[1].target.first] = NAN;
  sample.losses[1].settings.clip = 0;
  for (const char* precision : {"fp32", "fp16"}) {
    const SampleTrainer trainer(sample, device({precision}));
    EXPECT_TRUE(mentions(message_of<Error>([&] { take_steps(trainer, 20); }), "in update 1"));
    EXPECT_EQ(trainer->parameters(), sample.parameters);
  }
}

TEST_P(EveryDevice, PpoLearnsWhatItDoesNativelyWhereverEachPartIs) {
  const Device* there = &device();
  const Device* here = &native_device();
  const Device* advantages = there->has_kernels() ? there : here;
  for (const char* more : {"ppo.accumulation=2 ppo.entropy_bonus=0.01", "network.architecture=gru network.width=4",
                           "ppo.learning_rate=0.03 ppo.target_kl=0.002"}) {
    Learning native = small_ppo(find_env("pendulum"), {}, more);
    const auto expected = native.iterate(3);
    for (const Devices& devices :
         {Devices{there, there, advantages}, Devices{here, there, here}, Devices{there, here, here}}) {
      Learning placed = small_ppo(find_env("pendulum"), devices, more, 2);
      for (const auto& [name, value] : placed.iterate(3))
        EXPECT_NEAR(value, expected.at(name), 0.01 * (1 + std::abs(value))) << name << " with " << more;
      EXPECT_TRUE(
          all_close(as_row(placed.learner->policy().parameters), as_row(native.learner->policy().parameters), 2e-3))
          << more;
    }
  }
}

TEST_P(EveryDevice, AStepThatHasDivergedEndsTheEpoch) {
  const Sample sample = sample_of("dense");
  const SampleTrainer trainer(sample, device());
  const UpdateStats stats = take_steps(trainer, 5, 1e-6);
  EXPECT_TRUE(stats.halted);
  EXPECT_EQ(stats.rows, 100);
  EXPECT_EQ(trainer->parameters(), sample.parameters);
  EXPECT_FALSE(take_steps(trainer, 1, 1e6).halted);
  EXPECT_NE(trainer->parameters(), sample.parameters);
}

TEST(MockGpu, AnEpochUploadsItsIndicesAloneReplaysItsStepsAndIsReadOnce) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  MockGpuCounts& counts = mock_gpu_counts();
  for (const std::string& kind : learning_kinds) {
    const Sample sample = sample_of(kind, 40);
    const SampleTrainer trainer(sample, *gpu);
    counts.blocking_transfers = counts.downloads = counts.replays = 0;
    counts.uploaded_bytes = 0;
    take_steps(trainer, 12);
    EXPECT_EQ(counts.blocking_transfers, 0) << kind;
    EXPECT_EQ(counts.downloads, 1) << kind;
    EXPECT_EQ(counts.replays, kind.ends_with("gru") ? 10 : 20) << kind;
    EXPECT_LE(counts.uploaded_bytes, 12 * sizeof(float) * (40 + 20)) << kind;
  }
}

TEST_P(EveryDevice, PaddingChangesNoGradientAndNoSum) {
  for (const std::string& kind : learning_kinds) {
    const Sample sample = sample_of(kind, 40);
    const SampleTrainer padding(sample, device());
    const SampleTrainer native(sample, native_device());
    for (const std::size_t rows : {40U, 37U, 19U}) {
      for (const SampleTrainer* trainer : {&padding, &native}) add_first_rows(*trainer, sample, rows);
      const UpdateStats actual = padding->finish();
      const UpdateStats expected = native->finish();
      EXPECT_EQ(actual.rows, expected.rows) << kind;
      for (std::size_t i = 0; i < expected.sums.size(); ++i) {
        for (const auto sum : {&LossSums::loss, &LossSums::entropy, &LossSums::kl, &LossSums::clipped})
          EXPECT_NEAR(actual.sums[i].*sum, expected.sums[i].*sum, 1e-2) << kind;
      }
      EXPECT_TRUE(same_gradient(sample.spec, padding->take_gradient(), native->take_gradient())) << kind << rows;
    }
  }
}

TEST(MockGpu, GraphsAreReplayedThoughEveryMinibatchHasAnotherSize) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const Sample sample = sample_of("dense", 400);
  const SampleTrainer trainer(sample, *gpu);
  mock_gpu_counts().replays = 0;
  for (std::size_t rows = 301; rows < 400; rows += 2) add_first_rows(trainer, sample, rows);
  EXPECT_GE(mock_gpu_counts().replays, 50 - 7);  // All but 301 rows, and two each of 320, 384 and 448.
}

TEST(MockGpu, UnusedGraphsMakeRoomForNewOnes) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const Sample sample = sample_of("dense");
  const SampleTrainer trainer(sample, *gpu);
  add_first_rows(trainer, sample, 12);  // A larger batch than any before drops all graphs.
  for (std::size_t call = 2; call < 20; ++call) add_first_rows(trainer, sample, call / 2);
  mock_gpu_counts().replays = 0;
  for (int call = 0; call < 270; ++call) add_first_rows(trainer, sample, 12);
  EXPECT_GT(mock_gpu_counts().replays, 10);
}

TEST(MockGpu, OnlyInnerLayersMayUseTf32) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const auto tf32_products = [&gpu](const Sample& sample) {
    mock_gpu_counts().tf32_products = 0;
    sample.outputs(*gpu, sample.inputs());
    return mock_gpu_counts().tf32_products.load();
  };
  Random random;
  EXPECT_EQ(tf32_products(ppo_sample({.hidden = {8}, .shared = true}, 4, random)), 0);
  EXPECT_EQ(tf32_products(ppo_sample({.hidden = {8, 8, 8}, .shared = true}, 4, random)), 2);

  NetworkSpec planes;
  planes.add({LayerKind::input, "observation", {}, 9});
  planes.add({.kind = LayerKind::grid, .name = "grid", .inputs = {0}, .width = 1, .height = 3, .length = 3});
  for (const char* name : {"first", "inner"})
    planes.add({.kind = LayerKind::convolution,
                .name = name,
                .inputs = {planes.layers.size() - 1},
                .width = 1,
                .window = {.size = 2}});
  planes.outputs.push_back({"value", planes.add({LayerKind::flatten, "value", {3}, 1})});
  Matrix value(1, 1);
  mock_gpu_counts().tf32_products = 0;
  gpu->make_inference(planes, initial_parameters(planes, 0), {"value"})->run(Matrix(1, 9), value);
  EXPECT_EQ(mock_gpu_counts().tf32_products, 1);
}

TEST(MockGpu, AttentionNeverGetsMoreRowsThanCudnnTakes) {
  NetworkSpec spec;
  spec.add({LayerKind::input, "observation", {}, 6});
  spec.add({.kind = LayerKind::entities, .name = "entities", .inputs = {0}, .width = 3, .height = 2});
  spec.add({.kind = LayerKind::attention, .name = "attention", .inputs = {1}, .width = 1, .heads = 1});
  spec.outputs.push_back({"value", spec.add({LayerKind::mean, "value", {2}, 1})});
  Random random;
  const Matrix inputs = random_matrix(65'536, 6, random);
  Matrix actual(1, inputs.rows());
  Matrix expected(1, inputs.rows());
  mock_gpu_counts().most_attention_rows = 0;
  make_mock_gpu()->make_inference(spec, {}, {"value"})->run(inputs, actual);
  native_device().make_inference(spec, {}, {"value"})->run(inputs, expected);
  EXPECT_EQ(mock_gpu_counts().most_attention_rows, 32'768);
  EXPECT_TRUE(all_close(actual, expected, 1e-4));
}

TEST(MockGpu, RunningOutOfMemoryHalvesTheBatchAndKeepsTheResult) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  MockGpuCounts& counts = mock_gpu_counts();
  for (const char* kind : {"multiscale", "conv_gru"}) {
    const Sample sample = sample_of(kind, 200);
    const SampleTrainer trainer(sample, *gpu);
    const std::size_t idle = counts.peak_memory = counts.memory.load();
    const std::vector<float> whole = trainer.gradient();
    const std::size_t needed = counts.peak_memory - idle;
    for (const double share : {0.9, 0.3}) {  // So that it fails late in a pass, and early.
      counts.memory_limit = idle + static_cast<std::size_t>(share * static_cast<double>(needed));
      testing::internal::CaptureStderr();
      EXPECT_TRUE(same_gradient(sample.spec, trainer.gradient(), whole)) << kind;
      EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), "learnt in parts of"));
    }
    const NoticeFilter quiet(NoticeFilter::Show::none);
    if (sample.spec.state_size() == 0) {
      counts.memory_limit = counts.memory + needed / 8;
      EXPECT_TRUE(
          all_close(sample.outputs(*gpu, sample.inputs()), sample.outputs(native_device(), sample.inputs()), 1e-4));
    }
    counts.memory_limit = idle;
    EXPECT_TRUE(mentions(message_of<Error>([&] { trainer.gradient(); }), "out of memory"));
    counts.memory_limit = SIZE_MAX;
  }
}

TEST(MockGpu, RecomputingAndLowPrecisionEachSaveMemory) {
  Random random;
  const Sample sample = ppo_sample({.hidden = {64}, .residual_blocks = 12}, 1000, random);
  const auto peak_with = [&sample](const ComputeOptions& options) {
    const std::unique_ptr<Device> gpu = make_mock_gpu(options);
    const SampleTrainer trainer(sample, *gpu);
    const std::size_t idle = mock_gpu_counts().peak_memory = mock_gpu_counts().memory.load();
    trainer.gradient();
    return static_cast<double>(mock_gpu_counts().peak_memory - idle);
  };
  const double plain = peak_with({});
  EXPECT_LT(peak_with({.recompute = true}), 0.6 * plain);
  EXPECT_LT(peak_with({.precision = "bf16"}), 0.9 * plain);
}

TEST(MockGpu, ItsTimeAndTransfersReachTheProfileAndTheTrace) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  Learning training = small_ppo(find_env("cartpole"), {gpu.get(), gpu.get(), gpu.get()});
  Profiler profiler(1, 10'000);
  mock_gpu_counts().uploaded_bytes = 0;
  training.iterate(2);
  const Profile profile = profiler.profile();
  EXPECT_EQ(profile.counters.at(uploaded_bytes), static_cast<double>(mock_gpu_counts().uploaded_bytes));
  const std::string trace = chrome_trace(profiler.trace());
  for (std::size_t i = 0; i < device_work_names.size(); ++i) {
    EXPECT_GT(profile.device_seconds[i], 0);
    EXPECT_TRUE(mentions(trace, fmt::format(R"("name":"{}","cat":"device")", device_work_names[i])));
  }
}

}  // namespace
}  // namespace rollick
