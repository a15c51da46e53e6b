#pragma once

#include "gradient_accumulator.h"
#include "stream.h"

namespace rollick::libtorch {

/// Adam with clipping, loss scaling, and the checks of divergence and of finite numbers. The device makes every
/// decision itself, and the host learns of them in `finish`. Make it inside its queue's `run`.
class Optimizer {
 public:
  /// The graph and the streams outlive it. Its parameters start at zero.
  Optimizer(const Graph& graph, Streams& streams, const ComputeOptions& options);

  const Tensor& parameters() const { return parameters_; }
  Tensor scale() const { return control_[loss_scale]; }

  /// All are as in Backend. `accumulator` is the same each time. A step clears it, and `finish` clears its measures.
  void step(const GradientAccumulator& accumulator, const AdamSettings& settings, double kl_limit);
  void step_groups(const GradientAccumulator& accumulator, std::span<const GroupStep> groups);
  UpdateStats finish(const GradientAccumulator& accumulator, std::size_t losses);

  /// These two wait for the device, and come after `finish`.
  OptimizerState state() const;
  void restore(const OptimizerState& state);

 private:
  enum Control : std::int64_t { loss_scale, good_steps, taken, halted, failed, last_norm, controls };

  /// Sends each group's settings, and runs `work` as the graph with this key.
  void run(std::span<const GroupStep> groups, double kl_limit, const std::vector<std::size_t>& key, const Work& work);

  /// Unscales the gradient, and returns its norm and whether to step.
  std::pair<Tensor, Tensor> decide(const GradientAccumulator& accumulator);
  void adam(const GradientAccumulator& accumulator, Range range, const Tensor& settings, const Tensor& norm,
            const Tensor& steps, const Tensor& stepping);
  void rescale(const Tensor& stepping, const Tensor& overflowed);
  void follow_statistics(const GradientAccumulator& accumulator, const Tensor& steps, const Tensor& stepping);

  const Graph& graph_;
  Streams& streams_;
  bool scaling_;
  Tensor parameters_;
  Tensor first_moments_;
  Tensor second_moments_;
  Tensor settings_;  ///< A row for each group.
  Tensor report_;    ///< Holds `control_` and `measures_`, so that one copy reads both.
  Tensor control_;
  Tensor measures_;         ///< Of the steps since `finish`.
  std::int64_t steps_ = 0;  ///< Not counting the steps in the control `taken`.
  GraphCache graph_cache_;
  Uploads messages_;
};

}  // namespace rollick::libtorch
