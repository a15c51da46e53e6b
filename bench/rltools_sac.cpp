// The sac-pendulum workload in RLtools. Takes a seed; prints its figures as one JSON object.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>

// The order matters, as in rltools_pendulum.cpp.
// clang-format off
#include <rl_tools/operations/cpu_mux.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/nn/layers/sample_and_squash/operations_generic.h>
#include <rl_tools/nn_models/mlp/operations_generic.h>
#include <rl_tools/nn_models/sequential/operations_generic.h>
#include <rl_tools/nn/optimizers/adam/operations_generic.h>
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
#include <rl_tools/rl/algorithms/sac/loop/core/operations_generic.h>
#include <rl_tools/rl/environments/operations_generic.h>
#include <rl_tools/rl/utils/evaluation/operations_generic.h>
// clang-format on

namespace {

namespace rl = rl_tools::rl;
namespace sac = rl::algorithms::sac;

using Device = rl_tools::devices::DEVICE_FACTORY<>;
using Index = Device::index_t;
using Generator = Device::SPEC::RANDOM::ENGINE<>;
using Floats = rl_tools::numeric_types::Policy<float>;
using Pendulum = rl::environments::Pendulum<rl::environments::pendulum::Specification<float, Index>>;

constexpr Index steps = 10'000;

// The rest are RLtools' defaults: 64-64 ReLU networks, 100 random steps, a rate of 1e-3 and a first temperature of 0.5.
// NOLINTBEGIN(readability-identifier-naming): RLtools looks these names up.
struct Settings : sac::loop::core::DefaultParameters<Floats, Index, Pendulum> {
  static constexpr Index STEP_LIMIT = steps;
  static constexpr Index REPLAY_BUFFER_CAP = steps;
  struct SAC_PARAMETERS : sac::DefaultParameters<Floats, Index, Pendulum::ACTION_DIM> {
    static constexpr Index ACTOR_BATCH_SIZE = 100;
    static constexpr Index CRITIC_BATCH_SIZE = 100;
  };
};
// NOLINTEND(readability-identifier-naming)

using Loop = sac::loop::core::Config<Floats, Index, Generator, Pendulum, Settings>;
using Training = Loop::State<Loop>;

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
  for (Index i = 0; i < steps; ++i) rl_tools::step(device, *training);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  rl::utils::evaluation::Result<rl::utils::evaluation::Specification<Floats, Index, Pendulum, 100, 200>> result;
  rl::environments::DummyUI ui;
  rl_tools::evaluate(device, training->envs[0], ui, training->actor_critic.actor, result, training->rng,
                     rl_tools::Mode<rl_tools::mode::Evaluation<>>{});
  std::printf(R"({"time": %f, "rate": %f, "return": %f})", elapsed.count(), steps / elapsed.count(),
              result.returns_mean);
  rl_tools::free(device, *training);
}
