#include "shared_batch.h"

#include <ATen/ops/zeros.h>

#include "forward.h"
#include "nn/folding.h"
#include "stream.h"

namespace rollick::libtorch {
namespace {

/// The parts lie one after another in one buffer of inputs and one of outputs, and go through one graph.
class TorchSharedBatch final : public SharedBatch {
 public:
  TorchSharedBatch(std::span<const BatchPart> parts, const NetworkSpec& spec, const Tensor& flat,
                   const Platform& platform, const ComputeOptions& options)
      : graph_cache_(options.graphs ? 1 : 0), stream_(platform, Stream::Use::inference) {
    parts_.reserve(parts.size());
    Range inputs;
    Range outputs;
    for (const BatchPart& part : parts) {
      const bool has_own = part.network != nullptr;
      const Network network = has_own ? fold_batch_norms(*part.network, part.parameters) : Network{spec, {}};
      std::size_t width = 0;
      for (const std::size_t layer : network.spec.output_layers(part.outputs))
        width += network.spec.layers[layer].width;
      inputs = {inputs.end(), part.rows * network.spec.layers[0].width};
      outputs = {outputs.end(), part.rows * width};
      stream_.work->run([&] {
        parts_.push_back({has_own ? *part.network : spec, part.rows, width, inputs, outputs,
                          Forward(network.spec, has_own ? Tensor() : flat, part.outputs, platform, options)});
      });
      if (has_own) stream_.write(parts_.back().forward.flat(), tensor_over(network.parameters));
    }
    staged_inputs_ = platform.staging({size(inputs.end())}, at::kFloat).zero_();
    staged_outputs_ = rows_of(platform.staging({size(outputs.end() + vector_floats)}, at::kFloat), {0, outputs.end()});
    stream_.work->run([&] {
      inputs_ = at::zeros(staged_inputs_.sizes(), platform.floats());
      outputs_ = at::zeros(staged_outputs_.sizes(), platform.floats());
    });
  }

  MatrixView inputs(std::size_t index) const override {
    const Part& part = parts_[index];
    const std::size_t width = part.spec.layers[0].width;
    return {staged_inputs_.data_ptr<float>() + part.inputs.first, part.rows, width, width};
  }

  ConstMatrixView outputs(std::size_t index) const override {
    const Part& part = parts_[index];
    return {staged_outputs_.data_ptr<float>() + part.outputs.first, part.output_width, part.rows, part.rows};
  }

  void set_parameters(std::size_t index, std::span<const float> parameters) override {
    const Network folded = fold_batch_norms(parts_[index].spec, parameters);
    guarded([&] { stream_.write(parts_[index].forward.flat(), tensor_over(folded.parameters)); });
  }

  void start() override {
    guarded([this] {
      stream_.upload(inputs_, staged_inputs_);
      stream_.clock.time(*stream_.work, DeviceWork::inference,
                         [this] { graph_cache_.run(*stream_.work, {}, [this] { run_parts(); }); });
      stream_.download(staged_outputs_, outputs_);
    });
  }

  void wait() override {
    guarded([this] { stream_.wait(); });
  }

 private:
  struct Part {
    NetworkSpec spec;
    std::size_t rows;
    std::size_t output_width;
    Range inputs;
    Range outputs;
    Forward forward;
  };

  void run_parts() const {
    for (const Part& part : parts_) {
      if (part.rows == 0) continue;
      const Tensor results = part.forward(rows_of(inputs_, part.inputs).view({size(part.rows), -1})).by_row;
      rows_of(outputs_, part.outputs).view({-1, size(part.rows)}).copy_(results.t());
    }
  }

  std::vector<Part> parts_;
  Tensor staged_inputs_;
  Tensor inputs_;
  Tensor outputs_;
  Tensor staged_outputs_;  ///< A Matrix's slack follows it.
  GraphCache graph_cache_;
  Stream stream_;
};

}  // namespace

std::unique_ptr<SharedBatch> make_shared_batch(std::span<const BatchPart> parts, const NetworkSpec& spec,
                                               const Tensor& flat, const Platform& platform,
                                               const ComputeOptions& options) {
  std::unique_ptr<SharedBatch> batch;
  guarded([&] { batch = std::make_unique<TorchSharedBatch>(parts, spec, flat, platform, options); });
  return batch;
}

}  // namespace rollick::libtorch
