#include "graph.h"

#include <ATen/Context.h>
#include <ATen/ops/_convolution.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "kernels/layer_norm.h"
#include "kernels/softmax.h"
#include "rollick/error.h"

namespace rollick::libtorch {
namespace {

/// [2, numbers]: where each number's columns start, and whether it is discrete.
Tensor encoding_of(const Layer& layer) {
  std::vector<std::int64_t> both{0};
  for (const std::size_t count : layer.categories) both.push_back(both.back() + size(std::max<std::size_t>(count, 1)));
  both.pop_back();
  for (const std::size_t count : layer.categories) both.push_back(count > 0 ? 1 : 0);
  return at::tensor(both).view({2, -1});
}

Tensor presented(const Layer& layer, const Extent& extent, const Tensor& input) {
  const std::size_t count = extent.count() * layer.width;
  const Tensor numbers =
      layer.reads_bytes
          ? columns_of(columns_of(input, {layer.first, (layer.first_byte + count + 3) / sizeof(float)}).view(at::kByte),
                       {layer.first_byte, count})
                .to(at::kFloat)
                .mul(byte_scale)
          : columns_of(input, {layer.first, count});
  const std::int64_t frames = layer.kind == LayerKind::entities ? 1 : size(layer.stored_frames());
  return numbers.reshape({-1, frames, size(extent.count()), size(layer.width) / frames})
      .transpose(1, 2)
      .reshape({-1, size(extent.count()), size(layer.width)})
      .contiguous();
}

/// A product without TF32. LibTorch's `linear` and `addmm` would not heed the guard.
Tensor exact_product(const Tensor& left, const Tensor& right) {
  const at::NoTF32Guard exact;
  return left.matmul(right);
}

Tensor apply_window(const Layer& layer, const Extent& read, const Tensor& input, const Tensor* parameters, bool exact) {
  const Tensor planes = input.reshape({input.size(0), size(read.height), size(read.length), -1}).permute({0, 3, 1, 2});
  const std::int64_t side = size(layer.window.size);
  const std::int64_t stride = size(layer.window.stride);
  const std::int64_t padding = size(layer.window.padding);
  const std::int64_t dilation = size(layer.window.dilation);
  const at::Context& context = at::globalContext();
  const Tensor out =
      layer.kind == LayerKind::max_pool
          ? at::max_pool2d(planes, {side, side}, {stride, stride}, {padding, padding}, {dilation, dilation})
          : at::_convolution(
                planes,
                parameters[0].to(input.scalar_type()).view({side, side, -1, size(layer.width)}).permute({3, 2, 0, 1}),
                parameters[1].to(input.scalar_type()), {stride, stride}, {padding, padding}, {dilation, dilation},
                /*transposed=*/false, /*output_padding=*/{0, 0}, /*groups=*/1, context.benchmarkCuDNN(),
                context.deterministicCuDNN(), context.userEnabledCuDNN(), /*allow_tf32=*/!exact);
  return out.permute({0, 2, 3, 1}).reshape({input.size(0), -1, size(layer.width)});
}

Tensor attend(const Layer& layer, const Tensor& input, const Tensor& mask) {
  constexpr std::int64_t most_rows = 65'535;  // The limit of cuDNN's attention, which LibTorch prefers in 16 bits.
  if (input.size(0) > most_rows) {
    const std::int64_t count = (input.size(0) + most_rows - 1) / most_rows;
    Tensors chunks = input.chunk(count);
    const Tensors masks = mask.chunk(count);
    for (std::size_t i = 0; i < chunks.size(); ++i) chunks[i] = attend(layer, chunks[i], masks[i]);
    return at::cat(chunks);
  }
  const Tensor parts = input.reshape({input.size(0), input.size(1), 3, size(layer.heads), -1}).permute({2, 0, 3, 1, 4});
  const Tensor attendable = mask.logical_or(mask.any(1, true).logical_not());  // A softmax over nothing would be a NaN.
  return at::scaled_dot_product_attention(parts[0], parts[1], parts[2], attendable.unsqueeze(1).unsqueeze(1))
      .transpose(1, 2)
      .flatten(2);
}

Tensor gru_step(const Tensor& input, const Tensor& previous, const Tensor* parameters) {
  const Tensors x = input.chunk(3, 1);
  const Tensors h = exact_product(previous, parameters[0]).add(parameters[1]).chunk(3, 1);
  return x[2].addcmul(x[0].add(h[0]).sigmoid(), h[2]).tanh().lerp(previous, x[1].add(h[1]).sigmoid());
}

Tensor run_gru(const Layer& layer, const Batch& batch, const Tensor& input, const Tensor* parameters) {
  const Tensor given = columns_of(batch.input, {layer.first, layer.width});
  if (!batch.order.defined()) return gru_step(input, given, parameters);
  const Tensors inputs = input.index_select(0, batch.order).split_with_sizes(batch.step_rows);
  const Tensors parents = batch.parents.split_with_sizes(batch.step_rows);
  Tensors states{gru_step(inputs[0], given.index_select(0, batch.order.narrow(0, 0, batch.step_rows[0])), parameters)};
  for (std::size_t step = 1; step < inputs.size(); ++step)
    states.push_back(gru_step(inputs[step], states.back().index_select(0, parents[step]), parameters));
  return at::cat(states).index_select(0, batch.places);
}

Tensor activated(const Layer& layer, const Tensor& x) {
  switch (layer.activation) {
    case Activation::none:
      return x;
    case Activation::tanh:
      return x.tanh();
    case Activation::relu:
      return x.relu();
    case Activation::leaky_relu:
      return at::leaky_relu(x, layer.constants[0]);
    case Activation::elu:
      return at::elu(x, layer.constants[0]);
    case Activation::sigmoid:
      return x.sigmoid();
    case Activation::silu:
      return at::silu(x);
    case Activation::gelu:
      return at::gelu(x);
    case Activation::gelu_tanh:
      return at::gelu(x, "tanh");
    case Activation::softplus:
      return at::softplus(x);
    case Activation::mish:
      break;
  }
  return at::mish(x);
}

Tensor operate(const Layer& layer, const Tensor& x, const Tensor& y) {
  const auto [a, b] = layer.constants;
  switch (layer.operation) {
    case Operation::affine:
      return x.mul(a).add(b);
    case Operation::clamp:
      return x.clamp(a, b);
    case Operation::exp:
      return x.exp();
    case Operation::tanh:
      return x.tanh();
    case Operation::log_tanh_slope:
      return x.add(at::softplus(x.mul(-2))).sub(std::numbers::ln2).mul(-2);
    case Operation::square:
      return at::where(x.gt(0), x.mul(a), x.mul(b)).mul(x);
    case Operation::huber:
      return at::where(x.abs().lt(1), x.square().div(2), x.abs().sub(0.5));
    case Operation::stop_gradient:
      return x.detach();
    case Operation::add:
      return x.add(y);
    case Operation::subtract:
      return x.sub(y);
    case Operation::multiply:
      return x.mul(y);
    case Operation::minimum:
      return at::where(x.le(y), x, y);
    case Operation::columns:
      return columns_of(x, {layer.first, layer.width});
    case Operation::sum:
      return x.sum(1, true);
    case Operation::log_sum_exp:
      return x.logsumexp(1, true);
    case Operation::argmax:
      return full(x.argmax(1, true));
    case Operation::gather:
      break;
  }
  return x.gather(1, y.clamp(0, x.size(1) - 1).to(at::kLong));
}

}  // namespace

Graph::Graph(NetworkSpec spec, const std::vector<std::size_t>& outputs, const Platform& platform,
             const std::string& precision)
    : spec_(std::move(spec)),
      extents_(spec_.extents()),
      parameters_(spec_.parameters()),
      order_(spec_.layers_behind(outputs)),
      low_(precision == "bf16" ? at::kBFloat16 : (precision == "fp16" ? at::kHalf : at::kFloat)) {
  std::map<std::string_view, std::size_t> firsts;
  for (std::size_t i = 0; i < parameters_.size(); ++i) firsts.emplace(spec_.layers[parameters_[i].layer].name, i);
  for (const Layer& layer : spec_.layers) {
    first_parameter_.push_back(firsts[layer.name]);
    is_exact_.push_back(precision == "fp32" || layer.inputs.empty() || spec_.is_observation(layer.inputs[0]));
    encodings_.push_back(layer.kind == LayerKind::one_hot ? platform.put(encoding_of(layer)) : Tensor());
  }
  for (const Output& output : spec_.outputs) is_exact_[output.layer] = true;
}

Tensor Graph::one_hot(std::size_t index, const Tensor& numbers) const {
  const Tensor discrete = encodings_[index][1].ne(0);
  return numbers.new_zeros({numbers.size(0), size(spec_.layers[index].width)})
      .scatter(1, numbers.masked_fill(discrete.logical_not(), 0).to(at::kLong).add(encodings_[index][0]),
               numbers.masked_fill(discrete, 1));
}

Tensors Graph::split(const Tensor& flat) const {
  Tensors parts;
  for (const Parameter& parameter : parameters_) {
    const Tensor part = columns_of(flat, parameter.range());
    parts.push_back(parameter.is_bias ? part : part.view({size(parameter.rows), size(parameter.columns)}));
  }
  return parts;
}

Tensor Graph::mask(std::size_t layer, const Batch& batch) const {
  const Extent& extent = extents_[layer];
  if (extent.kind == Extent::Kind::items) return batch.item_mask;
  if (extent.kind == Extent::Kind::grid)
    return at::ones({batch.input.size(0), size(extent.count())}, batch.input.options().dtype(at::kBool));
  return presented(spec_.layers[extent.source], extent, batch.input).ne(0).any(2);
}

Tensor Graph::gather(std::size_t index, const Batch& batch, const Tensors& values) const {
  const Layer& layer = spec_.layers[index];
  const Tensor input = full(values[layer.inputs[0]]);
  const Tensor absent = mask(layer.inputs[0], batch).logical_not().unsqueeze(2);
  const auto of_present = [&absent](const Tensor& numbers) {
    return numbers.masked_fill(absent, kernels::illegal_log_probability);
  };
  const Tensor scores =
      layer.kind == LayerKind::attention_pool ? full(values[layer.inputs[1]]) : input.new_zeros(absent.sizes());
  const Tensor gathered = layer.kind == LayerKind::pool ? std::get<0>(of_present(input).max(1))
                                                        : of_present(scores).softmax(1).mul(input).sum(1);
  return gathered.masked_fill(absent.all(1), 0);
}

Tensor Graph::batch_norm(std::size_t index, const Tensor& input, const Tensors& parameters,
                         const Statistics* statistics) const {
  const std::size_t first = first_parameter_[index];
  Tensors groups = input.split(size(batch_norm_rows));
  for (Tensor& group : groups) {
    const Tensor mean = group.mean(0);
    const Tensor variance = group.sub(mean).square().mean(0);
    group = group.sub(mean).mul(variance.add(kernels::layer_norm_epsilon).rsqrt());
    if (statistics == nullptr) continue;
    (*statistics)[first + 1].add_(1);
    (*statistics)[first + 2].add_(mean.detach());
    (*statistics)[first + 3].add_(variance.detach());
  }
  return parameters[first + 1].addcmul(at::cat(groups), parameters[first]);
}

Tensor Graph::value_of(std::size_t index, const Batch& batch, const Tensors& parameters, const Tensors& values) const {
  const Layer& layer = spec_.layers[index];
  const Tensor* own = parameters.data() + first_parameter_[index];
  std::array<Tensor, 2> detached;  // No layer that can be frozen has more parameters.
  for (std::size_t i = 0; layer.frozen && i < std::min(detached.size(), parameters.size() - first_parameter_[index]);
       ++i)
    detached[i] = own[i].detach();
  if (layer.frozen) own = detached.data();
  const Tensor& input = values[layer.inputs.empty() ? 0 : layer.inputs[0]];
  const at::ScalarType type = is_exact_[index] ? at::kFloat : low_;
  switch (layer.kind) {
    case LayerKind::dense:
      if (is_exact_[index]) return exact_product(full(input), own[0]).add(own[1]);
      return at::linear(input.to(type), own[0].to(type).t(), own[1].to(type));
    case LayerKind::layer_norm:
      return at::layer_norm(full(input), {size(layer.width)}, own[0][0], own[1], kernels::layer_norm_epsilon);
    case LayerKind::add:
      return input.add(values[layer.inputs[1]]);
    case LayerKind::identity:
      return input;
    case LayerKind::constant:
      return own[0].expand({input.size(0), -1});
    case LayerKind::one_hot:
      return one_hot(index, input);
    case LayerKind::slice:
      return columns_of(input, {layer.first, layer.width});
    case LayerKind::embedding:
      return own[0].index_select(0, input.flatten().clamp(0, size(layer.rows) - 1).to(at::kLong));
    case LayerKind::code: {
      const Tensor& gate = values[layer.inputs[1]];
      return at::zeros_like(full(input))
          .scatter(1, input.argmax(1, true), gate)
          .add(input.sub(input.detach()).mul(gate.ne(0)));
    }
    case LayerKind::bag:
      return input.new_zeros({batch.item_mask.numel(), size(layer.width)})
          .index_copy(0, batch.item_places, std::get<0>(at::embedding_bag(own[0], batch.tokens, batch.token_starts)))
          .view({input.size(0), -1, size(layer.width)});
    case LayerKind::score:
      return exact_product(full(input), full(values[layer.inputs[1]]).unsqueeze(2));
    case LayerKind::pool:
    case LayerKind::mean:
    case LayerKind::attention_pool:
      return gather(index, batch, values);
    case LayerKind::grid:
    case LayerKind::entities:
      return presented(layer, extents_[index], input);
    case LayerKind::convolution:
    case LayerKind::max_pool:
      return apply_window(layer, extents_[layer.inputs[0]], layer.kind == LayerKind::max_pool ? input : input.to(type),
                          own, is_exact_[index]);
    case LayerKind::attention:
      return attend(layer, input, mask(index, batch));
    case LayerKind::flatten:
      return input.flatten(1);
    case LayerKind::concat: {
      Tensors parts;
      for (const std::size_t read : layer.inputs)
        parts.push_back(values[read].dim() == input.dim() ? values[read]
                                                          : values[read].unsqueeze(1).expand({-1, input.size(1), -1}));
      return at::cat(parts, -1);
    }
    case LayerKind::gru:
      return run_gru(layer, batch, full(input), own);
    case LayerKind::operation:
      return operate(layer, full(input), full(values[layer.inputs.back()]));
    case LayerKind::input:
    case LayerKind::table:
    case LayerKind::batch_norm:
      break;
  }
  throw Error("a table does not run on LibTorch");
}

void Graph::forward(std::span<const std::size_t> layers, const Batch& batch, const Tensors& parameters, Tensors& values,
                    const Statistics* statistics) const {
  values.resize(spec_.layers.size());
  values[0] = batch.input;
  for (const std::size_t index : layers) {
    const Layer& layer = spec_.layers[index];
    const Tensor value = layer.kind == LayerKind::batch_norm
                             ? batch_norm(index, full(values[layer.inputs[0]]), parameters, statistics)
                             : value_of(index, batch, parameters, values);
    values[index] = activated(layer, value);
  }
}

}  // namespace rollick::libtorch
