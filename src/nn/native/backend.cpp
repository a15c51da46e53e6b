// The backend that runs on rollick's own kernels.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/os/system.h"
#include "core/sharing_trial.h"
#include "core/zones.h"
#include "kernels/targets.h"
#include "nn/native/inference.h"
#include "nn/native/native.h"
#include "nn/native/tile_trainer.h"
#include "rollick/error.h"

namespace rollick::native {
namespace {

class NativeBackend final : public Backend {
 public:
  NativeBackend(const NetworkSpec& spec, std::span<const float> parameters, ThreadPool& threads, Collective& collective,
                Products products)
      : weights_(std::make_shared<Weights>(spec, parameters, products)),
        threads_(threads),
        collective_(collective),
        gradient_(weights_->values().size()),
        first_moments_(gradient_.size()),
        second_moments_(gradient_.size()),
        trainers_(threads.size()) {
    for (const Output& output : spec.outputs) outputs_.push_back(output.layer);
    weights_->refresh(threads_, sharing_.shares());
  }

  std::unique_ptr<Inference> inference(const std::vector<std::string>& outputs) const override {
    if (weights_->spec().has_batch_norm()) throw Error("inference cannot follow a network with BatchNorm");
    return std::make_unique<TiledInference>(weights_, outputs);
  }

  void set_dataset(Dataset dataset) override {
    if (dataset.columns != dataset_.columns) std::fill(trainers_.begin(), trainers_.end(), nullptr);
    dataset_ = dataset;
  }

  void set_items(std::span<const ItemLists> lists, std::size_t rows_each) override { items_ = {lists, rows_each}; }

  void add_gradient(Minibatch rows, std::span<const Loss> losses) override {
    if (stats_.halted) return;
    const Zone outer(Activity::learning, "gradients");
    while (shards_.size() < rows.size()) {
      shards_.push_back({Buffer<float>(gradient_.size()), {}});
      shard_gradients_.push_back(shards_.back().gradient.data());
      shard_statistics_.push_back(shards_.back().gradient.data() + weights_->trained());
    }
    const std::vector<std::size_t>& layers = layers_for(losses);
    if (!holds_gradient_) since_first_gradient_ = {};
    threads_.for_each(shards_.size(), sharing_.shares(), [&](std::size_t index, std::size_t thread) {
      const kernels::FlushDenormals flush;
      Zone zone(Activity::learning, "clear");
      if (!trainers_[thread]) trainers_[thread] = std::make_unique<TileTrainer>(*weights_, outputs_, dataset_.columns);
      trainers_[thread]->restrict_to(layers);
      Shard& shard = shards_[index];
      if (!holds_gradient_) std::fill_n(shard.gradient.begin(), weights_->reached(), 0.0F);
      shard.sums.assign(losses.size(), {});
      for (auto left = index < rows.size() ? rows[index] : std::span<const std::uint32_t>(); !left.empty();) {
        const std::size_t count = trainers_[thread]->next_count(dataset_, left);
        trainers_[thread]->train(dataset_, items_, left.first(count), losses, shard.sums.data(), shard.gradient.data(),
                                 zone);
        left = left.subspan(count);
      }
    });
    holds_gradient_ = true;
    stats_.sums.resize(std::max(stats_.sums.size(), losses.size()));
    for (const Shard& shard : shards_) {
      for (std::size_t i = 0; i < losses.size(); ++i) {
        stats_.sums[i] += shard.sums[i];
        pending_.kl += shard.sums[i].kl;
      }
    }
    for (const std::span<const std::uint32_t> shard : rows) {
      stats_.rows += static_cast<double>(shard.size());
      pending_.rows += static_cast<double>(shard.size());
    }
  }

  bool is_halted() const override { return stats_.halted; }
  UpdateStats finish() override {
    UpdateStats all = std::exchange(stats_, {});
    if (collective_.ranks().count() == 1) return all;
    std::vector<double> numbers{all.rows};
    for (const LossSums& sums : all.sums)
      numbers.insert(numbers.end(), {sums.loss, sums.entropy, sums.kl, sums.clipped, sums.rows});
    collective_.ranks().add_up(numbers);
    all.rows = numbers[0];
    const double* next = numbers.data() + 1;
    for (LossSums& sums : all.sums) {
      sums = {next[0], next[1], next[2], next[3], next[4]};
      next += 5;
    }
    return all;
  }

  void step(const AdamSettings& settings, double kl_limit) override {
    if (stats_.halted || (kl_limit > 0 && mean_divergence() > kl_limit)) {
      stats_.halted = true;
      holds_gradient_ = false;
      pending_ = {};
      return;
    }
    const Zone outer(Activity::learning, "optimizer");
    Zone zone(Activity::learning, "sum shards");
    const double norm = finite_norm(gather_gradient(), steps_);
    zone.next(Activity::learning, "adam");
    ++steps_;
    const PackedStep all{{{0, weights_->trained()}, settings, steps_}, norm};
    apply({&all, 1});
    weights_->follow_statistics(gradient_, statistics_share(steps_));
    zone.next(Activity::learning, "transpose");
    weights_->refresh(threads_, sharing_.shares());
    stats_.norm = norm;
    sharing_.add(since_first_gradient_.seconds());
  }

  void step_groups(std::span<const GroupStep> groups) override {
    const Zone outer(Activity::learning, "optimizer");
    Zone zone(Activity::learning, "sum shards");
    pending_ = {};
    const std::size_t shards = std::exchange(holds_gradient_, false) ? shards_.size() : 0;
    packed_steps_.clear();
    for (GroupStep group : groups) {
      group.target = weights_->packed_range({group.target, 0}).first;
      group.parameters = weights_->packed_range(group.parameters);
      group_gradients_.clear();
      for (const float* shard : std::span(shard_gradients_).first(shards))
        group_gradients_.push_back(shard + group.parameters.first);
      const std::span total = std::span(gradient_).subspan(group.parameters.first, group.parameters.count);
      packed_steps_.push_back(
          {group, finite_norm(collective_.sum(group_gradients_, total, sharing_.shares()), steps_)});
    }
    zone.next(Activity::learning, "adam");
    ++steps_;
    apply(packed_steps_);
    zone.next(Activity::learning, "transpose");
    weights_->refresh(threads_, sharing_.shares());
    sharing_.add(since_first_gradient_.seconds());
  }

  std::vector<float> take_gradient() override {
    const Zone zone(Activity::learning, "take gradient");
    gather_gradient();
    std::ranges::fill(std::span(gradient_).subspan(weights_->trained()), 0.0F);
    return weights_->unpack(gradient_);
  }

  std::vector<float> parameters() const override { return weights_->unpack(weights_->values()); }

  OptimizerState state() const override {
    return {parameters(), weights_->unpack(first_moments_), weights_->unpack(second_moments_), steps_};
  }

  void set_parameters(std::span<const float> parameters) override {
    weights_->pack(parameters, weights_->values());
    weights_->refresh(threads_, sharing_.shares());
  }

  void restore(const OptimizerState& state) override {
    set_parameters(state.parameters);
    weights_->pack(state.first_moments, first_moments_);
    weights_->pack(state.second_moments, second_moments_);
    steps_ = state.steps;
  }

 private:
  struct alignas(cache_line) Shard {
    Buffer<float> gradient;
    Buffer<LossSums> sums;
  };

  /// A GroupStep whose places are in packed order, with the norm of its gradient.
  struct PackedStep {
    GroupStep group;
    double norm;
  };

  void apply(std::span<const PackedStep> steps) {
    constexpr std::size_t floats_worth_sharing = 4096;
    std::size_t floats = 0;
    for (const PackedStep& step : steps) floats += step.group.parameters.count;
    const std::size_t parts =
        std::clamp<std::size_t>(floats / floats_worth_sharing, 1, sharing_.shares() ? threads_.size() : 1);
    float* values = weights_->values().data();
    threads_.for_each(parts, [&](std::size_t part, std::size_t) {
      const kernels::FlushDenormals flush;
      for (const auto& [group, norm] : steps) {
        const Range vectors = Range{0, group.parameters.count / vector_floats}.part(part, parts);
        const Range own{group.parameters.first + vectors.first * vector_floats, vectors.count * vector_floats};
        float* target = group.tau > 0 ? values + (group.target - group.parameters.first) : nullptr;
        kernels::adam({values, gradient_.data(), first_moments_.data(), second_moments_.data(), target, group.tau}, own,
                      group.settings, group.number, norm);
      }
    });
  }

  /// The layers that these losses depend on.
  const std::vector<std::size_t>& layers_for(std::span<const Loss> losses) {
    wanted_.clear();
    for (const Loss& loss : losses) {
      wanted_.insert(wanted_.end(), loss.outputs.begin(), loss.outputs.end());
      wanted_.push_back(loss.target_layer);
    }
    std::vector<std::size_t>& layers = layers_behind_[wanted_];
    if (layers.empty()) layers = weights_->spec().layers_behind(wanted_);
    return layers;
  }

  double mean_divergence() {
    std::array sums{pending_.kl, pending_.rows};
    collective_.ranks().add_up(sums);
    return sums[0] / sums[1];
  }

  /// Moves the shards' gradients into `gradient_`, and returns the square of its norm.
  double gather_gradient() {
    pending_ = {};
    const std::size_t shards = std::exchange(holds_gradient_, false) ? shards_.size() : 0;
    const std::span statistics = std::span(gradient_).subspan(weights_->trained());
    if (!statistics.empty()) collective_.sum(std::span(shard_statistics_).first(shards), statistics);
    return collective_.sum(std::span(shard_gradients_).first(shards), std::span(gradient_).first(weights_->trained()),
                           sharing_.shares());
  }

  std::shared_ptr<Weights> weights_;
  ThreadPool& threads_;
  Collective& collective_;
  Buffer<float> gradient_;
  Buffer<float> first_moments_;
  Buffer<float> second_moments_;
  std::int64_t steps_ = 0;
  SharingTrial sharing_;  ///< Of a whole step, since the thread that makes a gradient has it in its cache.
  Stopwatch since_first_gradient_;
  bool holds_gradient_ = false;
  Dataset dataset_;
  DatasetItems items_;
  std::vector<std::size_t> outputs_;
  std::vector<std::unique_ptr<TileTrainer>> trainers_;
  std::vector<Shard> shards_;
  std::vector<const float*> shard_gradients_;
  std::vector<const float*> shard_statistics_;
  std::vector<const float*> group_gradients_;
  std::vector<PackedStep> packed_steps_;
  std::vector<std::size_t> wanted_;
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> layers_behind_;
  LossSums pending_;  ///< The divergence and the row count of the accumulated gradient.
  UpdateStats stats_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const NetworkSpec& spec, std::span<const float> parameters, ThreadPool& threads,
                                      Collective& collective, Products products) {
  return std::make_unique<NativeBackend>(spec, parameters, threads, collective, products);
}

double backend_bytes(const NetworkSpec& spec, std::size_t shards, std::size_t threads) {
  double parameters = 0;
  for (const Parameter& parameter : spec.parameters())
    parameters += static_cast<double>(parameter.rows * padded(parameter.columns));
  constexpr std::size_t held = 5;     // Weights, their transposes, the gradient and two moments.
  constexpr std::size_t saving = 16;  // A checkpoint, with the best policy in it, on its way to the disk.
  constexpr std::size_t tiles = 4;    // For each thread: acting, valuing, and learning's values and gradients.
  return sizeof(float) * (parameters * static_cast<double>(held + saving + shards + threads) +
                          tile_floats(spec, true) * static_cast<double>(tiles * threads));
}

}  // namespace rollick::native
