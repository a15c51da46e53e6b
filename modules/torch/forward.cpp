#include "forward.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

namespace rollick::libtorch {

Forward::Forward(const NetworkSpec& spec, const Tensor& flat, const std::vector<std::string>& outputs,
                 const Platform& platform, const ComputeOptions& options)
    : platform_(platform),
      layers_(spec.output_layers(outputs)),
      graph_(spec, layers_, platform, options.precision),
      flat_(flat.defined() ? flat : at::zeros({size(spec.parameter_count())}, platform.floats())),
      parameters_(graph_.split(flat_)) {}

bool Forward::is_ragged(ConstMatrixView inputs) {
  if (graph_.spec().state_size() > 0) sequences_.find(inputs);
  return graph_.spec().item_tokens() > 0 || sequences_.steps.size() > 1;
}

Forward::Results Forward::operator()(const Tensor& inputs, const Items* items) const {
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

}  // namespace rollick::libtorch
