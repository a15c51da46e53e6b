#include "inference.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "stream.h"

namespace rollick::libtorch {
namespace {

/// A network's forward pass to some outputs.
class Forward {
 public:
  struct Results {
    Tensor by_row;  ///< The outputs side by side, except `scores`.
    Tensor scores;  ///< The output that has a number for each item.
  };

  Forward(const NetworkSpec& spec, const Tensor& flat, const std::vector<std::string>& outputs,
          const Platform& platform, const ComputeOptions& options)
      : platform_(platform),
        layers_(spec.output_layers(outputs)),
        graph_(spec, layers_, platform, options.precision),
        parameters_(graph_.split(flat)) {}

  /// Whether these rows have items or sequences, which the host must describe.
  bool is_ragged(ConstMatrixView inputs) {
    if (graph_.spec().state_size() > 0) sequences_.find(inputs);
    return graph_.spec().item_tokens() > 0 || sequences_.steps.size() > 1;
  }

  /// `items` is null unless the last call of `is_ragged` returned true.
  Results operator()(const Tensor& inputs, const Items* items) const {
    const c10::AutoGradMode off(false);
    Batch batch{inputs};
    if (items != nullptr) batch.take_sequences(platform_, sequences_);
    if (items != nullptr && graph_.spec().item_tokens() > 0) batch.take_items(platform_, *items);
    Tensors values;
    graph_.forward(graph_.order(), batch, parameters_, values);
    Results results;
    Tensors parts{inputs.narrow(1, 0, 0)};
    for (const std::size_t layer : layers_) {
      if (graph_.is_by_item(layer)) {
        results.scores = values[layer].flatten().index_select(0, batch.item_places);
      } else {
        parts.push_back(full(values[layer]));
      }
    }
    results.by_row = at::cat(parts, 1);
    return results;
  }

 private:
  const Platform& platform_;
  std::vector<std::size_t> layers_;
  Graph graph_;
  Tensors parameters_;
  Sequences sequences_;
};

/// On the host it works in place. On a GPU it has a queue of its own, and rounds a batch up to one of a few sizes, each
/// with its own buffers and graph.
class TorchInference final : public Inference {
 public:
  TorchInference(const NetworkSpec& spec, const Tensor& flat, const std::vector<std::string>& outputs,
                 const Platform& platform, const ComputeOptions& options)
      : platform_(platform),
        queue_(platform.make_queue(Platform::Priority::high)),
        graph_cache_(options.graphs ? most_graphs : 0) {
    queue_->run([&] { forward_.emplace(spec, flat, outputs, platform, options); });
  }

  ~TorchInference() override {
    try {
      await(queue_->mark());
    } catch (const std::exception&) {  // The device has failed, and whoever used it has been told.
    }
  }

  void start(ConstMatrixView inputs) override {
    if (platform_.is_host() || inputs.rows == 0 || forward_->is_ragged(inputs)) return;
    guarded([&] { started_ = &enqueue(inputs); });
  }

  void run(ConstMatrixView inputs, MatrixView outputs) override { run_items(inputs, {}, outputs, {}); }
  void run_by_row(ConstMatrixView inputs, MatrixView outputs) override { write(inputs, {}, tensor_over(outputs), {}); }

  void run_items(ConstMatrixView inputs, const Items& items, MatrixView outputs, std::span<float> scores) override {
    write(inputs, items, outputs.empty() ? Tensor() : tensor_over(outputs).t(), scores);
  }

 private:
  static constexpr std::size_t most_graphs = 16;

  struct Size {
    Tensor staged_inputs;
    Tensor inputs;
    Tensor outputs;
    Tensor staged_outputs;
  };

  static void deliver(const Tensor& results, const Tensor& by_row, Range rows) {
    if (results.size(1) > 0)
      rows_of(by_row, rows).narrow(1, 0, results.size(1)).copy_(rows_of(results, {0, rows.count}));
  }

  void write(ConstMatrixView inputs, const Items& items, const Tensor& by_row, std::span<float> scores) {
    if (inputs.rows == 0) return;
    guarded([&] {
      if (forward_->is_ragged(inputs) || platform_.is_host()) return write_at_once(inputs, items, by_row, scores);
      for (std::size_t first = 0, count = 0; first < inputs.rows; first += count) {
        const Size& buffers = started_ != nullptr ? *std::exchange(started_, nullptr)
                                                  : enqueue(inputs.row_range({first, inputs.rows - first}));
        count = std::min(inputs.rows - first, most_rows_);
        clock_.synchronize();
        deliver(buffers.staged_outputs, by_row, {first, count});
      }
    });
  }

  void write_at_once(ConstMatrixView inputs, const Items& items, const Tensor& by_row, std::span<float> scores) {
    Forward::Results results;
    clock_.time(*queue_, DeviceWork::inference,
                [&] { queue_->run([&] { results = (*forward_)(platform_.put(tensor_over(inputs)), &items); }); });
    Forward::Results staged = results;
    for (const auto part : {&Forward::Results::by_row, &Forward::Results::scores}) {
      if (platform_.is_host() || !(results.*part).defined()) continue;
      staged.*part = platform_.staging((results.*part).sizes(), at::kFloat);
      clock_.copy(*queue_, DeviceWork::download, staged.*part, results.*part);
    }
    clock_.synchronize();
    deliver(staged.by_row, by_row, {0, inputs.rows});
    if (staged.scores.defined()) tensor_over(scores.first(items.count())).copy_(staged.scores);
  }

  /// Queues the first `most_rows_` rows, and halves that limit if memory runs out.
  const Size& enqueue(ConstMatrixView inputs) {
    while (true) {
      const std::size_t count = std::min(inputs.rows, most_rows_);
      try {
        return enqueue_all(inputs.top(count));
      } catch (const c10::Error& error) {
        if (!is_out_of_memory(error) || count == 1) throw;
        most_rows_ = std::bit_ceil(count) / 2;
        notice("memory ran out in inference on " + std::to_string(count) + " rows, so it now takes " +
               std::to_string(most_rows_) + " at a time");
        await(queue_->mark());
        graph_cache_.clear();
        sizes_.clear();
      }
    }
  }

  const Size& enqueue_all(ConstMatrixView inputs) {
    constexpr std::size_t coarse = 4096;
    const std::size_t rows = inputs.rows <= coarse ? std::bit_ceil(inputs.rows) : round_up(inputs.rows, coarse);
    Size& buffers = sizes_[rows];
    if (!buffers.inputs.defined()) {
      buffers.staged_inputs = platform_.staging({size(rows), size(inputs.columns)}, at::kFloat);
      queue_->run([&] { buffers.inputs = at::zeros(buffers.staged_inputs.sizes(), platform_.floats()); });
    }
    const Range used{0, inputs.rows};
    clock_.copy(*queue_, DeviceWork::upload, rows_of(buffers.inputs, used),
                rows_of(buffers.staged_inputs, used).copy_(tensor_over(inputs)));
    clock_.time(*queue_, DeviceWork::inference, [&] {
      graph_cache_.run(*queue_, {rows}, [this, &buffers] {
        const Tensor results = (*forward_)(buffers.inputs, nullptr).by_row;
        buffers.outputs.defined() ? buffers.outputs.copy_(results) : buffers.outputs = results;
      });
    });
    if (!buffers.staged_outputs.defined())
      buffers.staged_outputs = platform_.staging(buffers.outputs.sizes(), at::kFloat);
    clock_.copy(*queue_, DeviceWork::download, rows_of(buffers.staged_outputs, used), rows_of(buffers.outputs, used));
    return buffers;
  }

  SingleThreadScope threads_;
  const Platform& platform_;
  std::unique_ptr<Queue> queue_;
  std::optional<Forward> forward_;
  std::map<std::size_t, Size> sizes_;
  GraphCache graph_cache_;
  DeviceClock clock_;
  std::size_t most_rows_ = 65'536;
  const Size* started_ = nullptr;
};

}  // namespace

std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, const Tensor& flat,
                                          const std::vector<std::string>& outputs, const Platform& platform,
                                          const ComputeOptions& options) {
  std::unique_ptr<Inference> inference;
  guarded([&] { inference = std::make_unique<TorchInference>(spec, flat, outputs, platform, options); });
  return inference;
}

}  // namespace rollick::libtorch
