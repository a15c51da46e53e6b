#include "inference.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <bit>

#include "forward.h"
#include "stream.h"

namespace rollick::libtorch {
namespace {

/// On the host it works in place. On a GPU it has a queue of its own, and rounds a batch up to one of a few sizes, each
/// with its own buffers and graph.
class TorchInference final : public Inference {
 public:
  TorchInference(const NetworkSpec& spec, const Tensor& flat, const std::vector<std::string>& outputs,
                 const Platform& platform, const ComputeOptions& options)
      : platform_(platform), graph_cache_(options.graphs ? most_graphs : 0), stream_(platform, Stream::Use::inference) {
    stream_.work->run([&] { forward_.emplace(spec, flat, outputs, platform, options); });
  }

  void set_parameters(std::span<const float> parameters) { stream_.write(forward_->flat(), tensor_over(parameters)); }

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
        const Size& buffers = enqueue(inputs.row_range({first, inputs.rows - first}));
        count = std::min(inputs.rows - first, most_rows_);
        stream_.wait();
        deliver(buffers.staged_outputs, by_row, {first, count});
      }
    });
  }

  void write_at_once(ConstMatrixView inputs, const Items& items, const Tensor& by_row, std::span<float> scores) {
    Forward::Results results;
    stream_.clock.time(*stream_.work, DeviceWork::inference, [&] {
      stream_.work->run([&] { results = (*forward_)(platform_.put(tensor_over(inputs)), &items); });
    });
    Forward::Results staged = results;
    for (const auto part : {&Forward::Results::by_row, &Forward::Results::scores}) {
      if (platform_.is_host() || !(results.*part).defined()) continue;
      staged.*part = platform_.staging((results.*part).sizes(), at::kFloat);
      stream_.download(staged.*part, results.*part);
    }
    stream_.wait();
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
        stream_.work->finish();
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
      stream_.work->run([&] { buffers.inputs = at::zeros(buffers.staged_inputs.sizes(), platform_.floats()); });
    }
    const Range used{0, inputs.rows};
    stream_.upload(rows_of(buffers.inputs, used), rows_of(buffers.staged_inputs, used).copy_(tensor_over(inputs)));
    stream_.clock.time(*stream_.work, DeviceWork::inference, [&] {
      graph_cache_.run(*stream_.work, {rows}, [this, &buffers] {
        const Tensor results = (*forward_)(buffers.inputs).by_row;
        buffers.outputs.defined() ? buffers.outputs.copy_(results) : buffers.outputs = results;
      });
    });
    if (!buffers.staged_outputs.defined())
      buffers.staged_outputs = platform_.staging(buffers.outputs.sizes(), at::kFloat);
    stream_.download(rows_of(buffers.staged_outputs, used), rows_of(buffers.outputs, used));
    return buffers;
  }

  SingleThreadScope threads_;
  const Platform& platform_;
  std::optional<Forward> forward_;
  std::map<std::size_t, Size> sizes_;
  GraphCache graph_cache_;
  std::size_t most_rows_ = 65'536;
  Stream stream_;
};

}  // namespace

std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, const Tensor& flat,
                                          const std::vector<std::string>& outputs, const Platform& platform,
                                          const ComputeOptions& options) {
  std::unique_ptr<Inference> inference;
  guarded([&] { inference = std::make_unique<TorchInference>(spec, flat, outputs, platform, options); });
  return inference;
}

void set_parameters(Inference& inference, std::span<const float> parameters) {
  guarded([&] { dynamic_cast<TorchInference&>(inference).set_parameters(parameters); });
}

}  // namespace rollick::libtorch
