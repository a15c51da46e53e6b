#include "backend.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "device_envs.h"
#include "gradients.h"
#include "inference.h"
#include "kernels/targets.h"
#include "nn/collective.h"
#include "optimizer.h"
#include "rollick/error.h"
#include "shared_batch.h"

namespace rollick::libtorch {
namespace {

std::vector<std::size_t> all_outputs(const NetworkSpec& spec) {
  std::vector<std::size_t> layers;
  layers.reserve(spec.outputs.size());
  for (const Output& output : spec.outputs) layers.push_back(output.layer);
  return layers;
}

class TorchBackend final : public Backend, public EnvBackend {
 public:
  TorchBackend(const BackendRequest& request, const Platform& platform, const ComputeOptions& options)
      : platform_(platform),
        options_(options),
        threads_(request.threads),
        collective_(request.collective),
        streams_(platform),
        datasets_(streams_, 2, at::kFloat) {
    streams_.work->run([&] {
      graph_.emplace(request.spec, all_outputs(request.spec), platform, options.precision);
      optimizer_.emplace(*graph_, streams_, options);
      add_worker();
    });
    set_parameters(request.parameters);
  }

  std::unique_ptr<Inference> inference(const std::vector<std::string>& outputs) const override {
    if (graph_->spec().has_batch_norm()) throw Error("inference cannot follow a network with BatchNorm");
    return make_inference(graph_->spec(), optimizer_->parameters(), outputs, platform_, options_);
  }

  std::unique_ptr<SharedBatch> shared_batch(std::span<const BatchPart> parts) const override {
    if (platform_.is_host()) return nullptr;
    return make_shared_batch(parts, graph_->spec(), optimizer_->parameters(), platform_, options_);
  }

  std::unique_ptr<DeviceEnvs> make_envs(const DeviceEnvsRequest& request) override {
    return make_device_envs(request, {graph_->spec(), optimizer_->parameters(), rows_.device}, platform_, options_);
  }

  void set_dataset(Dataset dataset) override {
    rows_.host = dataset;
    rows_.device = tensor_over(dataset);
    if (platform_.is_host()) return;
    const Zone zone(Activity::learning, "upload");
    guarded([&] {
      const Tensor host = rows_.device;
      rows_.device =
          datasets_.send(host.numel(), [&](const Tensor& staging) { staging.view(host.sizes()).copy_(host); })
              .view(host.sizes());
    });
  }

  void set_items(std::span<const ItemLists> lists, std::size_t rows_each) override { rows_.items = {lists, rows_each}; }

  void add_gradient(Minibatch shards, std::span<const Loss> losses) override {
    const Zone outer(Activity::learning, "gradients");
    losses_ = std::max(losses_, losses.size());
    if (!platform_.is_host()) {
      joined_.clear();
      for (const std::span<const std::uint32_t> shard : shards)
        joined_.insert(joined_.end(), shard.begin(), shard.end());
      return guarded([&] { workers_[0].add(rows_, joined_, losses); });
    }
    guarded([&] {
      while (workers_.size() < shards.size()) add_worker();
    });
    threads_.for_each(shards.size(), [&](std::size_t index, std::size_t) {
      const kernels::FlushDenormals flush;
      guarded([&] { workers_[index].add(rows_, shards[index], losses); });
    });
  }

  void step(const AdamSettings& settings, double kl_limit) override {
    const Zone zone(Activity::learning, "optimizer");
    const kernels::FlushDenormals flush;
    guarded([&] { optimizer_->step(across_ranks(gathered()), settings, kl_limit); });
  }

  void step_groups(std::span<const GroupStep> groups) override {
    const Zone zone(Activity::learning, "optimizer");
    const kernels::FlushDenormals flush;
    guarded([&] { optimizer_->step_groups(across_ranks(gathered()), groups); });
  }

  UpdateStats finish() override {
    const Zone zone(Activity::learning, "read results");
    UpdateStats stats;
    guarded([&] { stats = optimizer_->finish(gathered(), std::exchange(losses_, 0)); });
    return stats;
  }

  std::vector<float> take_gradient() override {
    std::vector<float> gradient;
    guarded([&] {
      const GradientAccumulator& accumulator = gathered();
      streams_.work->run([&] { accumulator.gradient.div_(optimizer_->scale()); });
      gradient = streams_.read_floats(accumulator.gradient);
      streams_.work->run([&] { accumulator.all.zero_(); });
    });
    return gradient;
  }

  std::vector<float> parameters() const override {
    std::vector<float> values;
    guarded([&] { values = streams_.read_floats(optimizer_->parameters()); });
    return values;
  }

  void set_parameters(std::span<const float> parameters) override {
    guarded([&] { streams_.write(optimizer_->parameters(), tensor_over(parameters)); });
  }

  OptimizerState state() const override {
    OptimizerState state;
    guarded([&] { state = optimizer_->state(); });
    return state;
  }

  void restore(const OptimizerState& state) override {
    guarded([&] { optimizer_->restore(state); });
  }

 private:
  void add_worker() {
    workers_.emplace_back(*graph_, streams_, options_, optimizer_->parameters(), optimizer_->scale());
  }

  /// The sum goes through the host, which therefore waits for the device in each step.
  const GradientAccumulator& across_ranks(const GradientAccumulator& accumulator) {
    if (collective_.ranks().count() == 1) return accumulator;
    std::vector<float> numbers = streams_.read_floats(accumulator.all);
    collective_.ranks().add_up(numbers);
    streams_.write(accumulator.all, tensor_over(numbers));
    return accumulator;
  }

  /// Moves every worker's total into the first's.
  const GradientAccumulator& gathered() {
    const GradientAccumulator& first = workers_[0].total();
    if (workers_.size() == 1) return first;
    std::vector<const float*> parts;
    for (const Gradients& worker : workers_) parts.push_back(worker.total().all.data_ptr<float>());
    summed_.resize(static_cast<std::size_t>(first.all.numel()));
    collective_.sum_here(parts, summed_);
    for (std::size_t i = 1; i < workers_.size(); ++i) workers_[i].total().all.zero_();
    first.all.copy_(tensor_over(summed_));
    return first;
  }

  SingleThreadScope single_thread_;
  const Platform& platform_;
  const ComputeOptions& options_;
  ThreadPool& threads_;
  Collective& collective_;
  mutable Streams streams_;  ///< The CPU's streams keep no state, so the workers share them.
  std::optional<Graph> graph_;
  std::optional<Optimizer> optimizer_;
  std::deque<Gradients> workers_;
  Rows rows_;
  std::vector<std::uint32_t> joined_;
  Buffer<float> summed_;
  std::size_t losses_ = 0;
  Uploads datasets_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendRequest& request, const Platform& platform,
                                      const ComputeOptions& options) {
  std::unique_ptr<Backend> backend;
  guarded([&] { backend = std::make_unique<TorchBackend>(request, platform, options); });
  return backend;
}

}  // namespace rollick::libtorch
