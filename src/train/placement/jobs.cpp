#include "train/placement/jobs.h"

#include <fmt/format.h>

#include <numeric>

#include "kernels/targets.h"
#include "learn/replay/trainer.h"

namespace rollick {
namespace {

std::string shape_of(const NetworkSpec& network) {
  std::string text;
  for (const Layer& layer : network.layers) {
    for (const std::size_t input : layer.inputs) text += fmt::format("{},", input);
    text += fmt::format(" {} {} {} {}x{} {}/{}/{} {} {};", static_cast<int>(layer.kind), layer.width,
                        static_cast<int>(layer.activation), layer.height, layer.length, layer.window.size,
                        layer.window.stride, layer.window.dilation, layer.heads, layer.rows);
  }
  return text;
}

/// Numbers below 1, so that each is a valid category too.
Matrix random_rows(std::size_t rows, std::size_t columns) {
  Random random;
  Matrix matrix(rows, columns);
  for (std::size_t row = 0; row < rows; ++row) {
    for (float& value : matrix.view().row(row)) value = static_cast<float>(random.uniform(0, 0.99));
  }
  return matrix;
}

/// A network's input, then `more` columns. A recurrent one gets sequences of so many rows.
struct Inputs {
  Inputs(const NetworkSpec& network, std::size_t count, std::size_t more, std::size_t sequence)
      : rows(random_rows(count, network.layers[0].width + more)) {
    constexpr std::size_t usual_items = 4;
    constexpr std::size_t usual_tokens = 12;
    const std::size_t tokens = network.item_tokens();
    const bool recurrent = network.state_size() > 0;
    for (std::size_t row = 0; row < count; ++row) {
      if (recurrent) rows[row][network.layers[0].width - 1] = row % sequence > 0 ? 1 : 0;
      if (tokens == 0) continue;
      for (std::size_t i = 0; i < usual_items * usual_tokens; ++i) {
        items.add_token((row + i * i) % tokens);
        if ((i + 1) % usual_tokens == 0) items.end_item();
      }
      items.end_row();
    }
  }

  Matrix rows;
  ItemLists items;
};

/// Makes the initial parameters only when a trial needs them, and once.
auto parameters_of(const NetworkSpec& network) {
  return [network, values = std::make_shared<std::vector<float>>()]() -> std::span<const float> {
    if (values->empty()) *values = initial_parameters(network, 0);
    return *values;
  };
}

class ActingTrial {
 public:
  ActingTrial(const Device& device, const NetworkSpec& network, std::span<const float> parameters,
              const std::vector<std::string>& outputs, std::size_t batch, std::shared_ptr<ThreadPool> threads)
      : inputs_(network, batch, 0, 1), has_items_(network.item_tokens() > 0), threads_(std::move(threads)) {
    std::size_t width = 0;
    for (const std::size_t layer : network.output_layers(outputs)) width += network.layers[layer].width;
    while (callers_.size() < threads_->size())
      callers_.push_back({device.make_inference(network, parameters, outputs), Matrix(width, batch),
                          std::vector<float>(has_items_ ? inputs_.items.view().count() : 0)});
  }

  void operator()(std::size_t repeats) {
    threads_->for_each(callers_.size(), [&](std::size_t index, std::size_t) {
      auto& [inference, outputs, scores] = callers_[index];
      for (std::size_t i = 0; i < repeats; ++i)
        has_items_ ? inference->run_items(inputs_.rows, inputs_.items.view(), outputs, scores)
                   : inference->run(inputs_.rows, outputs);
    });
  }

 private:
  struct Caller {
    std::unique_ptr<Inference> inference;
    Matrix outputs;
    std::vector<float> scores;
  };

  Inputs inputs_;
  bool has_items_;
  std::shared_ptr<ThreadPool> threads_;
  std::vector<Caller> callers_;
};

/// The rows of all threads, in two batches that are under way together.
class SharedActingTrial {
 public:
  SharedActingTrial(const Device& device, const NetworkSpec& network, std::span<const float> parameters,
                    const std::vector<std::string>& outputs, std::size_t rows)
      : backend_(device.make_backend({network, parameters, threads_, collective_})) {
    const std::array parts{BatchPart{outputs, (rows + 1) / 2}};
    for (auto& batch : batches_) batch = backend_->shared_batch(parts);
  }

  void operator()(std::size_t repeats) {
    for (std::size_t i = 0; i < repeats; ++i) {
      for (const auto& batch : batches_) batch->start();
      for (const auto& batch : batches_) batch->wait();
    }
  }

 private:
  ThreadPool threads_{1};
  Collective collective_{threads_};
  std::unique_ptr<Backend> backend_;
  std::array<std::unique_ptr<SharedBatch>, 2> batches_;
};

class LearningTrial {
 public:
  LearningTrial(const Device& device, const NetworkSpec& network, std::span<const float> parameters, std::size_t batch,
                std::size_t threads)
      : inputs_(network, batch, target_columns(network), 16),
        order_(batch),
        threads_(threads),
        collective_(threads_),
        backend_(device.make_backend({network, parameters, threads_, collective_})) {
    const std::size_t first = network.layers[0].width;
    const std::vector<Extent> extents = network.extents();
    for (const Output& output : network.outputs) {
      if (extents[output.layer].kind == Extent::Kind::row && !output.name.starts_with("state."))
        losses_.push_back({.kind = Loss::Kind::value,
                           .outputs = {output.layer},
                           .target = {first, network.layers[output.layer].width},
                           .old = first,
                           .settings = {1 / static_cast<float>(batch)}});
    }
    std::iota(order_.begin(), order_.end(), 0);
    const std::size_t shards = ReplayOptions{.minibatch = batch}.shards();
    for (std::size_t i = 0; i < shards; ++i) {
      const Range part = Range{0, batch}.part(i, shards);
      shards_.emplace_back(&order_[part.first], part.count);
    }
    if (network.item_tokens() > 0) backend_->set_items({&inputs_.items, 1}, batch);
  }

  void operator()(std::size_t repeats) {
    for (std::size_t i = 0; i < repeats; ++i) {
      backend_->set_dataset(inputs_.rows);
      backend_->add_gradient(shards_, losses_);
      backend_->step({.learning_rate = 0, .max_gradient_norm = 1}, 0);
    }
    backend_->finish();
  }

 private:
  static std::size_t target_columns(const NetworkSpec& network) {
    std::size_t widest = 0;
    for (const Output& output : network.outputs) widest = std::max(widest, network.layers[output.layer].width);
    return widest;
  }

  Inputs inputs_;
  std::vector<std::uint32_t> order_;
  std::vector<std::span<const std::uint32_t>> shards_;
  std::vector<Loss> losses_;
  ThreadPool threads_;
  Collective collective_;
  std::unique_ptr<Backend> backend_;
};

template <typename Kind, typename... Arguments>
TimedWork trial_of(const Arguments&... arguments) {
  return [trial = std::make_shared<Kind>(arguments...)](std::size_t repeats) { (*trial)(repeats); };
}

}  // namespace

Job acting_job(const NetworkSpec& network, const std::vector<std::string>& outputs, std::size_t threads,
               bool share_batches) {
  std::string shape = fmt::format("{} {} threads{};", shape_of(network), threads, share_batches ? " together" : "");
  for (const std::string& output : outputs) shape += " " + output;
  // All trials have the same threads, since LibTorch keeps a workspace for each thread that has used a stream.
  return {"acting", shape, network.layers[0].width * threads,
          [=, parameters = parameters_of(network), pool = std::shared_ptr<ThreadPool>()](const Device& device,
                                                                                         std::size_t batch) mutable {
            if (share_batches && device.is_asynchronous())
              return trial_of<SharedActingTrial>(device, network, parameters(), outputs, batch * threads);
            if (!pool) pool = std::make_shared<ThreadPool>(threads);
            return trial_of<ActingTrial>(device, network, parameters(), outputs, batch, pool);
          }};
}

Job learning_job(const NetworkSpec& network, std::size_t threads) {
  return {"learning", fmt::format("{} {} threads", shape_of(network), threads), network.layers[0].width,
          [=, parameters = parameters_of(network)](const Device& device, std::size_t batch) {
            return trial_of<LearningTrial>(device, network, parameters(), batch, threads);
          }};
}

Job advantages_job(std::size_t horizon) {
  return {"advantages", fmt::format("{} steps", horizon), 5 * horizon,
          [horizon](const Device& device, std::size_t batch) -> TimedWork {
            if (!device.has_kernels()) return {};
            const Matrix some = random_rows(horizon + 1, batch);
            return [&device, horizon, all = std::vector(5, some)](std::size_t repeats) mutable {
              const kernels::FlushDenormals flush;
              const auto part = [&](std::size_t i) { return all[i].view().top(horizon); };
              for (std::size_t i = 0; i < repeats; ++i)
                device.estimate_advantages({part(0), all[1], part(2), part(3)}, 0.99F, 0.95F, part(4));
            };
          }};
}

Job envs_job(const Workload& workload, std::size_t threads) {
  const std::size_t horizon = std::min<std::size_t>(workload.horizon, 32);
  return {
      "envs",
      fmt::format("{} {} {} steps {} threads", workload.env->info().name, shape_of(workload.acting), horizon, threads),
      horizon * workload.acting.layers[0].width,
      [horizon, env = workload.env->for_device(), rollouts = workload.rollouts](const Device& device,
                                                                                std::size_t batch) -> TimedWork {
        if (!device.is_native() && !(env && device.can_step(*env))) return {};
        return [collect = rollouts(device, batch, horizon)](std::size_t repeats) {
          for (std::size_t i = 0; i < repeats; ++i) collect();
        };
      }};
}

}  // namespace rollick
