#include "backend.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "backward.h"
#include "core/zones.h"
#include "inference.h"
#include "kernels/targets.h"
#include "losses.h"
#include "nn/collective.h"
#include "rollick/error.h"

namespace rollick::libtorch {
namespace {

std::vector<std::size_t> all_outputs(const NetworkSpec& spec) {
  std::vector<std::size_t> layers;
  layers.reserve(spec.outputs.size());
  for (const Output& output : spec.outputs) layers.push_back(output.layer);
  return layers;
}

class TorchBackend final : public Backend {
 public:
  explicit TorchBackend(const BackendRequest& request)
      : graph_(request.spec, all_outputs(request.spec)),
        threads_(request.threads),
        collective_(request.collective),
        recompute_(request.recompute),
        state_{{request.parameters.begin(), request.parameters.end()},
               std::vector<float>(request.parameters.size()),
               std::vector<float>(request.parameters.size())},
        gradient_(padded(request.parameters.size())),
        statistics_(request.spec.has_batch_norm() ? gradient_.size() : 0) {}

  std::unique_ptr<Inference> inference(const std::vector<std::string>& outputs) const override {
    if (!statistics_.empty()) throw Error("inference cannot follow a network with BatchNorm");
    return make_inference(graph_.spec(), tensor_over(state_.parameters), outputs);
  }

  void set_dataset(Dataset dataset) override { dataset_ = dataset; }
  void set_items(std::span<const ItemLists> lists, std::size_t rows_each) override { items_ = {lists, rows_each}; }

  std::span<const LossSums> gradients(Minibatch rows, std::span<const Loss> losses) override {
    const Zone outer(Activity::learning, "gradients");
    while (shards_.size() < rows.size()) add_shard();
    threads_.for_each(rows.size(), [&](std::size_t index, std::size_t) {
      shards_[index].sums.assign(losses.size(), {});
      if (!rows[index].empty()) train(shards_[index], rows[index], losses);
    });
    sums_.assign(losses.size(), {});
    for (std::size_t index = 0; index < rows.size(); ++index) {
      for (std::size_t i = 0; i < losses.size(); ++i) sums_[i] += shards_[index].sums[i];
    }
    return sums_;
  }

  double apply(const AdamSettings& settings) override {
    const Zone zone(Activity::learning, "optimizer");
    const kernels::FlushDenormals flush;
    OwnThreads::enter();
    const double norm = finite_norm(gather_gradient(), state_.steps);
    const auto steps = static_cast<double>(++state_.steps);
    const Tensor gradient = columns_of(tensor_over(gradient_), {0, state_.parameters.size()});
    if (settings.max_gradient_norm > 0) gradient.mul_(std::min(1.0, settings.max_gradient_norm / norm));
    const Tensor first = tensor_over(state_.first_moments).lerp_(gradient, 1 - settings.beta1);
    const Tensor second = tensor_over(state_.second_moments).lerp_(gradient.square(), 1 - settings.beta2);
    tensor_over(state_.parameters)
        .addcdiv_(first, second.div(1 - std::pow(settings.beta2, steps)).sqrt().add(settings.epsilon),
                  -settings.learning_rate / (1 - std::pow(settings.beta1, steps)));
    follow_statistics();
    return norm;
  }

  std::vector<float> take_gradient() override {
    const Zone zone(Activity::learning, "take gradient");
    gather_gradient();
    return {gradient_.data(), gradient_.data() + state_.parameters.size()};
  }

  std::vector<float> parameters() const override { return state_.parameters; }
  OptimizerState state() const override { return state_; }

  void restore(const OptimizerState& state) override {
    std::ranges::copy(state.parameters, state_.parameters.begin());  // In place, since tensors refer to them.
    state_.first_moments = state.first_moments;
    state_.second_moments = state.second_moments;
    state_.steps = state.steps;
  }

 private:
  struct Shard {
    Buffer<float> gradient;
    Buffer<float> statistics;
    Tensors parameters{};  ///< Over the one set of values, and autograd adds their gradients to `gradient`.
    Graph::Statistics split_statistics{};
    ItemLists items{};
    std::vector<LossSums> sums{};
  };

  void add_shard() {
    Shard& shard = shards_.emplace_back(Shard{Buffer<float>(gradient_.size()), Buffer<float>(statistics_.size())});
    const Tensors gradients = graph_.split(tensor_over(shard.gradient));
    for (const Tensor& values : graph_.split(tensor_over(state_.parameters))) {
      Tensor leaf = values.detach().requires_grad_();
      leaf.mutable_grad() = gradients[shard.parameters.size()].detach();
      shard.parameters.push_back(leaf);
    }
    if (!statistics_.empty()) shard.split_statistics = graph_.split(tensor_over(shard.statistics));
  }

  void train(Shard& shard, std::span<const std::uint32_t> indices, std::span<const Loss> losses) const {
    const Zone zone(Activity::learning, "torch");
    const kernels::FlushDenormals flush;
    const c10::AutoGradMode on(true);  // A Python program may have turned it off.
    OwnThreads::enter();
    items_.gather(indices, shard.items);
    const Tensor rows = tensor_over(dataset_).index_select(0, indices_of(indices));
    const Batch batch(graph_.spec(), columns_of(rows, {0, graph_.spec().layers[0].width}), shard.items.view());
    const Pass pass{graph_, batch, shard.parameters, statistics_.empty() ? nullptr : &shard.split_statistics};
    (recompute_ ? backward_recomputing : backward)(pass, [&](const Tensors& values) {
      Tensor total = objective(losses[0], rows, batch, values, shard.sums[0]);
      for (std::size_t i = 1; i < losses.size(); ++i)
        total = total.add(objective(losses[i], rows, batch, values, shard.sums[i]));
      return total;
    });
  }

  /// Moves the shards' gradients into `gradient_`, and their statistics likewise. Returns the square of its norm.
  double gather_gradient() {
    const auto gather = [this](Buffer<float> Shard::*part, Buffer<float>& total) {
      std::vector<const float*> parts;
      parts.reserve(shards_.size());
      for (const Shard& shard : shards_) parts.push_back((shard.*part).data());
      const double squares = collective_.sum(parts, total);
      for (Shard& shard : shards_) std::ranges::fill(shard.*part, 0.0F);
      return squares;
    };
    if (!statistics_.empty()) gather(&Shard::statistics, statistics_);
    return gather(&Shard::gradient, gradient_);
  }

  void follow_statistics() {
    for (const Parameter& parameter : graph_.parameters()) {
      if (parameter.statistic != Parameter::Statistic::mean) continue;
      const Range both{parameter.offset, 2 * parameter.columns};
      if (const float groups = statistics_[both.first - 1]; groups > 0)
        columns_of(tensor_over(state_.parameters), both)
            .lerp_(columns_of(tensor_over(statistics_), both).div(groups), statistics_share(state_.steps));
    }
  }

  OwnThreads own_threads_;
  Graph graph_;
  ThreadPool& threads_;
  Collective& collective_;
  bool recompute_;
  OptimizerState state_;
  Buffer<float> gradient_;
  Buffer<float> statistics_;
  Dataset dataset_;
  DatasetItems items_;
  std::deque<Shard> shards_;
  std::vector<LossSums> sums_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendRequest& request) { return std::make_unique<TorchBackend>(request); }

}  // namespace rollick::libtorch
