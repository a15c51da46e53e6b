#include "inference.h"

#include <ATen/Parallel.h>

#include <c10/core/GradMode.h>

#include <mutex>

namespace rollick::libtorch {
namespace {

std::mutex threads_mutex;
int thread_owners = 0;
int earlier_threads = 1;

class TorchInference final : public Inference {
 public:
  TorchInference(const NetworkSpec& spec, const Tensor& flat, const std::vector<std::string>& outputs)
      : layers_(spec.output_layers(outputs)), graph_(spec, layers_), parameters_(graph_.split(flat)) {}

  void run(ConstMatrixView inputs, MatrixView outputs) override { run_items(inputs, {}, outputs, {}); }

  void run_by_row(ConstMatrixView inputs, MatrixView outputs) override { write(inputs, {}, tensor_over(outputs), {}); }

  void run_items(ConstMatrixView inputs, const Items& items, MatrixView outputs, std::span<float> scores) override {
    write(inputs, items, outputs.empty() ? Tensor() : tensor_over(outputs).t(), scores);
  }

 private:
  void write(ConstMatrixView inputs, const Items& items, const Tensor& by_row, std::span<float> scores) {
    if (inputs.rows == 0) return;
    OwnThreads::enter();
    const c10::AutoGradMode off(false);
    const Batch batch(graph_.spec(), tensor_over(inputs), items);
    Tensors values;
    graph_.forward(graph_.order(), batch, parameters_, values);
    Range columns;
    for (const std::size_t layer : layers_) {
      if (graph_.is_by_item(layer)) {
        tensor_over(scores.first(items.count())).copy_(values[layer].flatten().index_select(0, batch.item_places));
      } else {
        columns = {columns.end(), graph_.spec().layers[layer].width};
        columns_of(by_row.narrow(0, 0, size(inputs.rows)), columns).copy_(values[layer]);
      }
    }
  }

  OwnThreads threads_;
  std::vector<std::size_t> layers_;
  Graph graph_;
  Tensors parameters_;
};

}  // namespace

OwnThreads::OwnThreads() {
  const std::lock_guard lock(threads_mutex);
  if (thread_owners++ == 0) earlier_threads = at::get_num_threads();
}

OwnThreads::~OwnThreads() {
  const std::lock_guard lock(threads_mutex);
  if (--thread_owners == 0) at::set_num_threads(earlier_threads);
}

void OwnThreads::enter() {
  if (at::get_num_threads() == 1) return;
  const std::lock_guard lock(threads_mutex);
  at::set_num_threads(1);
}

std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, const Tensor& flat,
                                          const std::vector<std::string>& outputs) {
  return std::make_unique<TorchInference>(spec, flat, outputs);
}

}  // namespace rollick::libtorch
