// Whole training steps of the native backend: forward, PPO's losses, backward, clipping and Adam.
// bench/torch_step.py has the same networks in PyTorch.

#include <fmt/format.h>

#include <numeric>

#include "micro.h"
#include "nn/actor_critic.h"
#include "nn/native/native.h"

namespace rollick::micro {
namespace {

constexpr int choices = 7;
constexpr std::size_t sequence = 16;

struct StepCase {
  const char* name;
  NetworkOptions options;
  std::vector<int> shape;
  bool is_bytes = false;
};

void training_step(benchmark::State& state, const StepCase& given, std::size_t rows) {
  const auto size = static_cast<std::size_t>(std::reduce(given.shape.begin(), given.shape.end(), 1, std::multiplies()));
  const Field field = given.is_bytes ? Field::bytes("x", given.shape)
                                     : Field::real("x", std::vector(size, -1.0F), std::vector(size, 1.0F));
  const NetworkSpec spec = actor_critic(given.options, {.observation = {field},
                                                        .actions = ActionSpace::discrete(choices),
                                                        .shape = given.is_bytes ? std::vector<int>() : given.shape});
  const std::size_t inputs = spec.layers[0].width;
  Random random;
  Matrix dataset = uniform_matrix(rows, inputs + 4, random);
  for (std::size_t row = 0; row < rows; ++row) {
    if (spec.state_size() > 0) dataset[row][inputs - 1] = row % sequence > 0 ? 1 : 0;
    dataset[row][inputs] = static_cast<float>(random.below(choices));
    dataset[row][inputs + 1] = -2;
  }
  const kernels::LossSettings settings{1 / static_cast<float>(rows), 0.2F, 0.01F};
  const std::vector<Loss> losses{
      {Loss::Kind::policy, {spec.output("policy")}, {inputs, 1}, inputs + 1, inputs + 2, {}, {choices}, settings},
      {Loss::Kind::value, {spec.output("value")}, {inputs + 3, 1}, inputs + 3, 0, {}, {}, {settings.weight}}};
  ThreadPool threads(1);
  Collective collective(threads);
  const std::unique_ptr<Backend> backend = native::make_backend(spec, initial_parameters(spec, 0), threads, collective);
  backend->set_dataset(dataset);
  std::vector<std::uint32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  const std::span<const std::uint32_t> shard = order;
  measure(state, "rows", rows, [&] {
    backend->add_gradient({&shard, 1}, losses);
    backend->step({.learning_rate = 1e-5, .max_gradient_norm = 0.5}, 0);
  });
  state.counters["parameters"] = static_cast<double>(spec.parameter_count());
  state.counters["flop"] = {spec.training_flop(given.shape[0]) * static_cast<double>(rows),
                            benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace

void register_steps() {
  const auto named = [](const char* architecture, std::vector<std::size_t> hidden, std::size_t width = 0,
                        std::size_t blocks = 2) {
    return NetworkOptions{
        .hidden = std::move(hidden), .activation = "relu", .shared = true, .body = {architecture, width, blocks}};
  };
  for (const StepCase& small :
       {StepCase{"dense", named("dense", {64, 64}), {8}}, StepCase{"conv", named("conv", {64}, 16, 1), {4, 5, 5}},
        StepCase{"attention", named("attention", {64}, 32, 1), {8, 4}}, StepCase{"gru", named("gru", {}, 32), {8}}})
    enrol(fmt::format("step/{}/64", small.name), training_step, small, std::size_t{64});
  for (const StepCase& large :
       {StepCase{"dense", named("dense", {256, 256}), {64}}, StepCase{"conv", named("conv", {128}), {4, 16, 16}},
        StepCase{"resnet", named("resnet", {128}), {5, 7, 6}},
        StepCase{"multiscale", named("multiscale", {128}), {4, 11, 11}},
        StepCase{"attention", named("attention", {128}), {16, 8}}, StepCase{"gru", named("gru", {128}, 128), {32}}})
    enrol(fmt::format("step/{}/1024", large.name), training_step, large, std::size_t{1024});
  enrol("step/nature/256", training_step, StepCase{"nature", named("nature", {512}), {4, 84, 84}, true},
        std::size_t{256});
  enrol("step/impala/256", training_step, StepCase{"impala", named("impala", {256}), {3, 64, 64}, true},
        std::size_t{256});
}

}  // namespace rollick::micro
