#include "backward.h"

#include <c10/core/GradMode.h>

#include <cmath>

namespace rollick::libtorch {

void backward(const Pass& pass, const Objective& objective) {
  Tensors values;
  pass.graph.forward(pass.graph.order(), pass.batch, pass.parameters, values, pass.statistics);
  const Tensor total = objective(values);
  values.clear();
  total.backward();
}

void backward_recomputing(const Pass& pass, const Objective& objective) {
  const NetworkSpec& spec = pass.graph.spec();
  const std::span<const std::size_t> order = pass.graph.order();
  const auto runs = static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(order.size()))));
  const auto run = [&](std::size_t index) {
    const Range range = Range{0, order.size()}.part(index, runs);
    return order.subspan(range.first, range.count);
  };
  std::vector<std::size_t> last_reader(spec.layers.size());
  for (const std::size_t layer : order) {
    for (const std::size_t input : spec.layers[layer].inputs) last_reader[input] = layer;
  }
  for (const Output& output : spec.outputs) last_reader[output.layer] = spec.layers.size();

  Tensors kept;
  for (std::size_t index = 0; index < runs; ++index) {
    const c10::AutoGradMode off(false);
    pass.graph.forward(run(index), pass.batch, pass.parameters, kept, pass.statistics);
    for (const std::size_t layer : run(index)) {
      const bool passes_on = last_reader[layer] > run(index).back();
      kept[layer] = passes_on ? kept[layer].detach().requires_grad_(!spec.is_observation(layer)) : Tensor();
    }
  }
  objective(kept).backward();
  for (std::size_t index = runs; index-- > 0;) {
    Tensors values = kept;
    pass.graph.forward(run(index), pass.batch, pass.parameters, values);
    Tensor total;
    for (const std::size_t layer : run(index)) {
      const Tensor later = std::move(kept[layer]);
      if (!later.defined() || !later.grad().defined() || !values[layer].requires_grad()) continue;
      const Tensor term = full(values[layer]).mul(later.grad()).sum();
      total = total.defined() ? total.add(term) : term;
    }
    values.clear();
    if (total.defined()) total.backward();
  }
}

}  // namespace rollick::libtorch
