#include "commands/calibration.h"

#include <algorithm>
#include <cmath>

#include "core/os/system.h"
#include "core/spaces.h"
#include "core/work_limit.h"
#include "deploy/runner_access.h"
#include "evaluate/policy_worker.h"

namespace rollick {
namespace {

/// Draws from the normaliser's statistics, or else within the fields' bounds, or else from a standard normal.
void draw_observations(const Policy& policy, MatrixView observations, Random& random) {
  const Normalizer& seen = policy.normalizer;
  const ObservationColumns columns(policy.spaces.observation);
  for (std::size_t row = 0; row < observations.rows; ++row) {
    std::size_t column = 0;
    for (std::uint8_t& byte : columns.bytes_in(observations[row])) byte = static_cast<std::uint8_t>(random.bits());
    for (const Field& field : policy.spaces.observation) {
      if (field.type == Field::Type::byte) continue;
      for (std::size_t i = 0; i < field.low.size(); ++i, ++column) {
        double value = random.normal();
        if (field.type == Field::Type::discrete) {
          value = random.below(static_cast<int>(field.high[i]) + 1);
        } else if (seen.enabled()) {
          value = seen.mean(column) + value / seen.scale(column);
        } else if (field.high[i] - field.low[i] < 1e6F) {
          value = random.uniform(field.low[i], field.high[i]);
        }
        observations[row][column] = static_cast<float>(value);
      }
    }
  }
}

/// Stands in for an env that is not available. Its episodes never end.
class RandomObservations final : public VecEnv {
 public:
  RandomObservations(const Policy& policy, Range envs) : VecEnv({policy.env, policy.spaces}, envs), policy_(policy) {}

  Random* random = nullptr;  ///< To be set before the first observation.

  std::string save() const override { return {}; }
  void load(std::string_view /*records*/) override {}

 private:
  void write_observations(EnvBuffers& out) override { draw_observations(policy_, out.observations, *random); }
  void advance(ConstMatrixView /*actions*/, EnvBuffers& out) override { write_observations(out); }

  const Policy& policy_;
};

/// Keeps what the network sees, until the set is full.
class CalibrationWorker final : public PolicyWorker {
 public:
  CalibrationWorker(const Policy& policy, std::unique_ptr<VecEnv> given, std::uint64_t seed, std::size_t wanted)
      : PolicyWorker(policy, std::move(given), seed, true),
        kept{Matrix(wanted, policy.network.layers[0].width),
             Matrix(buffers().masks.view().empty() ? 0 : wanted, buffers().masks.columns())} {
    if (auto* stand_in = dynamic_cast<RandomObservations*>(&own_envs())) stand_in->random = randoms().data();
  }

  CalibrationSet kept;

 private:
  bool is_done() const override { return count_ == kept.inputs.rows(); }

  ConstMatrixView act(Zone& zone) override {
    stop_if_asked();
    const ConstMatrixView actions = PolicyWorker::act(zone);
    for (std::size_t row = 0; row < rows().count && !is_done(); ++row) {
      if (buffers().acting[row] == 0) continue;
      std::copy_n(actor().inputs()[row], kept.inputs.columns(), kept.inputs[count_]);
      if (kept.masks.rows() > 0) std::copy_n(buffers().masks[row], kept.masks.columns(), kept.masks[count_]);
      if (envs().info().item_tokens > 0) kept.items.add_row(buffers().items.view(), row);
      ++count_;
    }
    return actions;
  }

  std::size_t count_ = 0;
};

}  // namespace

CalibrationSet calibration_set(const Policy& policy, const EnvSource* env, std::uint64_t seed) {
  constexpr Range envs{0, 16};
  constexpr std::size_t most_floats = 30'000'000;
  const std::size_t numbers = policy.network.layers[0].width + ObservationColumns(policy.spaces.observation).bytes;
  CalibrationWorker worker(policy,
                           env != nullptr ? env->make({envs, seed, Purpose::validation_envs})
                                          : std::make_unique<RandomObservations>(policy, envs),
                           seed, std::clamp<std::size_t>(most_floats / numbers, 64, 8192));
  worker.run(SIZE_MAX);
  return std::move(worker.kept);
}

Latency runner_latency(Policy policy, double seconds) {
  policy.layout.clear();
  const Runner runner = RunnerAccess::make(policy, "the policy", {.threads = 1});
  const ObservationColumns columns(policy.spaces.observation);
  Matrix observations(256, columns.count());
  Random random;
  draw_observations(policy, observations, random);
  std::vector<float> action(runner.action_size());
  std::vector<float> state(runner.state_size());
  const std::vector<std::uint8_t> mask(runner.needs_mask() ? runner.mask_size() : 0, 1);
  for (const Stopwatch watch; watch.seconds() < seconds;) {
    for (std::size_t row = 0; row < observations.rows(); ++row)
      runner.act_on_bytes(columns.bytes_in(observations[row]), {observations[row], columns.numbers}, action, mask,
                          state);
  }
  return runner.latency();
}

}  // namespace rollick
