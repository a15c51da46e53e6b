// The ppo-pendulum workload in RLtools. Takes a seed; prints its figures as one JSON object.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>

// RLtools picks an overload from those already declared, so the order matters: with nn/operations_cpu_mux.h late or
// missing, its layers silently run without BLAS.
// clang-format off
#include <rl_tools/operations/cpu_mux.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
#include <rl_tools/rl/algorithms/ppo/loop/core/operations_generic.h>
#include <rl_tools/rl/environments/operations_generic.h>
#include <rl_tools/rl/utils/evaluation/operations_generic.h>
// clang-format on

namespace {

namespace rl = rl_tools::rl;
namespace ppo = rl::algorithms::ppo;

using Device = rl_tools::devices::DEVICE_FACTORY<>;
using Index = Device::index_t;
using Generator = Device::SPEC::RANDOM::ENGINE<>;
using Floats = rl_tools::numeric_types::Policy<float>;
using Pendulum = rl::environments::Pendulum<rl::environments::pendulum::Specification<float, Index>>;

constexpr Index iterations = 75;
constexpr Index episode_steps = 200;
constexpr Index evaluation_episodes = 100;

// The rest are RLtools' defaults: separate 64-64 ReLU networks, rate 1e-3, lambda 0.95, clip 0.2, advantages
// normalised in each minibatch, no gradient clipping, raw observations and rewards. The standard deviation is in
// actions of [-1, 1], which the env doubles into a torque.
// NOLINTBEGIN(readability-identifier-naming): RLtools looks these names up.
struct Settings : ppo::loop::core::DefaultParameters<Floats, Index, Pendulum> {
  static constexpr Index N_ENVIRONMENTS = 4;
  static constexpr Index ON_POLICY_RUNNER_STEPS_PER_ENV = 1024;
  static constexpr Index BATCH_SIZE = 256;
  static constexpr Index EPISODE_STEP_LIMIT = episode_steps;
  using OPTIMIZER_PARAMETERS = rl_tools::nn::optimizers::adam::DEFAULT_PARAMETERS_PYTORCH<Floats>;
  struct PPO_PARAMETERS : ppo::DefaultParameters<Floats, Index, BATCH_SIZE> {
    static constexpr Index N_EPOCHS = 2;
    static constexpr float GAMMA = 0.9f;
    static constexpr float INITIAL_ACTION_STD = 2;
    static constexpr float ACTION_ENTROPY_COEFFICIENT = 0;
  };
};
// NOLINTEND(readability-identifier-naming)

using Loop = ppo::loop::core::Config<Floats, Index, Generator, Pendulum, Settings>;
using Training = Loop::State<Loop>;

// The mean return of the policy's mean actions.
float evaluate(Device& device, Training& training) {
  using Episodes = rl::utils::evaluation::Specification<Floats, Index, Pendulum, evaluation_episodes, episode_steps>;
  rl::utils::evaluation::Result<Episodes> result;
  rl::environments::DummyUI ui;
  rl_tools::evaluate(device, training.envs[0], ui, training.ppo.actor, result, training.rng,
                     rl_tools::Mode<rl_tools::mode::Evaluation<>>{});
  return result.returns_mean;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s SEED\n", argv[0]);
    return 2;
  }
  Device device;
  const auto training = std::make_unique<Training>();
  rl_tools::malloc(device, *training);
  rl_tools::init(device, *training, std::strtoul(argv[1], nullptr, 10));

  const auto start = std::chrono::steady_clock::now();
  for (Index i = 0; i < iterations; ++i) rl_tools::step(device, *training);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const double rate = iterations * Loop::ENVIRONMENT_STEPS_PER_LOOP_STEP / elapsed.count();
  std::printf(R"({"time": %f, "rate": %f, "return": %f})", elapsed.count(), rate, evaluate(device, *training));
  rl_tools::free(device, *training);
}
