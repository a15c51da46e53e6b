#include "deploy/onnx/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/bytes.h"
#include "core/text.h"
#include "deploy/onnx/arithmetic.h"
#include "kernels/layer_norm.h"
#include "kernels/softmax.h"
#include "rollick/error.h"

namespace rollick::onnx {
namespace {

constexpr std::int64_t last_axis = -1;

template <typename T>
std::vector<T> permuted(const std::vector<T>& values, const std::vector<std::size_t>& sources) {
  std::vector<T> moved(values.size());
  for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = values[sources.empty() ? i : sources[i]];
  return moved;
}

/// A layer's value is [batch, width]; or, for entities and cells, [batch, their count, width]. Padding goes through the
/// layers too, and masks keep it from counting.
class Translator {
 public:
  Translator(Writer& writer, const Network& network, Precision precision, const ActivationSteps& steps)
      : out_(writer),
        network_(network),
        spec_(network.spec),
        extents_(spec_.extents()),
        precision_(precision),
        steps_(steps) {
    steps_.resize(spec_.layers.size());
    for (const Parameter& parameter : spec_.parameters()) parameters_.emplace(parameter.name, parameter);
  }

  std::vector<Value> run(const Inputs& inputs) {
    inputs_ = inputs;
    values_ = {inputs.numbers};
    for (std::size_t i = 1; i < spec_.layers.size(); ++i) {
      Value value = add_activation(out_, spec_.layers[i], value_of(i));
      if (steps_[i] > 0) {
        const Value step = out_.scalar(steps_[i]);
        const Value zero = out_.constant(int8, {}, std::string(1, '\0'));
        value = out_.node("DequantizeLinear", {out_.node("QuantizeLinear", {value, step, zero}), step, zero});
      }
      values_.push_back(value);
    }
    std::vector<Value> outputs;
    outputs.reserve(spec_.outputs.size());
    for (const Output& output : spec_.outputs) outputs.push_back(values_[output.layer]);
    return outputs;
  }

 private:
  std::span<const float> numbers(const Layer& layer, const char* suffix) const {
    const Parameter& parameter = parameters_.at(layer.name + suffix);
    return std::span(network_.parameters).subspan(parameter.offset, parameter.range().count);
  }

  /// A layer's matrix in its stored precision, and then as floats unless `as_halves`. A convolution's is reordered as
  /// [outputs, inputs, height, width].
  Value matrix(const Layer& layer, bool as_halves = false) {
    const Parameter& parameter = parameters_.at(layer.name + ".weight");
    const std::span given = numbers(layer, ".weight");
    Ints shape{dim(parameter.rows), dim(parameter.columns)};
    std::vector<std::size_t> sources;
    if (layer.kind == LayerKind::convolution) {
      const std::size_t taps = layer.window.size * layer.window.size;
      const std::size_t inputs = parameter.rows / taps;
      shape = {dim(layer.width), dim(inputs), dim(layer.window.size), dim(layer.window.size)};
      for (std::size_t i = 0; i < given.size(); ++i)
        sources.push_back((i % taps * inputs + i / taps % inputs) * layer.width + i / parameter.rows);
    }
    if (precision_ == Precision::fp32 || !is_narrowed(parameter))
      return out_.constant(float32, shape, bytes_of(permuted(std::vector(given.begin(), given.end()), sources)));
    if (precision_ == Precision::fp16) {
      const Value halves = out_.constant(float16, shape, bytes_of(permuted(halves_of(given), sources)));
      return as_halves ? halves : out_.cast(halves, float32);
    }
    const Quantized quantized = Quantized::of(given, parameter.columns);
    const Value values = out_.constant(int8, shape, bytes_of(permuted(quantized.values, sources)));
    // TensorRT allows an int8 constant only as the input of this operator.
    return out_.node("DequantizeLinear",
                     {values, out_.floats(quantized.scales),
                      out_.constant(int8, {dim(parameter.columns)}, std::string(parameter.columns, '\0'))},
                     {{"axis", std::int64_t{sources.empty() ? 1 : 0}}});
  }

  bool multiplies_bytes(const Layer& layer) const {
    return layer.kind != LayerKind::gru && steps_[layer.inputs[0]] > 0;
  }

  /// Raw numbers may be beyond fp16, and an output deserves all its bits.
  bool multiplies_halves(std::size_t index) const {
    const Layer& layer = spec_.layers[index];
    return precision_ == Precision::fp16 && is_narrowed(parameters_.at(layer.name + ".weight")) &&
           !spec_.is_observation(layer.inputs[0]) && spec_.layers[layer.inputs[0]].kind != LayerKind::concat &&
           std::none_of(spec_.outputs.begin(), spec_.outputs.end(),
                        [index](const Output& each) { return each.layer == index; });
  }

  Value product(std::size_t index, Value input) {
    const Layer& layer = spec_.layers[index];
    const bool halves = multiplies_halves(index);
    const std::span given = numbers(layer, ".bias");
    const Value bias =
        halves ? out_.constant(float16, {dim(given.size())}, bytes_of(halves_of(given))) : out_.floats(given);
    const Value weights = matrix(layer, halves);
    if (halves) input = out_.cast(input, float16);
    Value sum;
    if (layer.kind == LayerKind::convolution) {
      sum = out_.node("Conv", {input, weights, bias}, window_of(layer));
    } else if (extents_[index].kind == Extent::Kind::row && !multiplies_bytes(layer)) {
      sum = out_.node("Gemm", {input, weights, bias});
    } else {
      // ONNX Runtime makes a Gemm of a MatMul and an Add, and then no longer multiplies in int8.
      sum = out_.node(multiplies_bytes(layer) ? "Sum" : "Add", {out_.node("MatMul", {input, weights}), bias});
    }
    return halves ? out_.cast(sum, float32) : sum;
  }

  static Attributes window_of(const Layer& layer) {
    return {{"kernel_shape", Ints(2, dim(layer.window.size))},
            {"strides", Ints(2, dim(layer.window.stride))},
            {"dilations", Ints(2, dim(layer.window.dilation))},
            {"pads", Ints(4, dim(layer.window.padding))}};
  }

  Value apply_window(std::size_t index, const Value& input) {
    const Layer& layer = spec_.layers[index];
    const Extent& read = extents_[layer.inputs[0]];
    const Value planes = out_.transpose(
        out_.reshape(input, {dim(read.height), dim(read.length), dim(spec_.layers[layer.inputs[0]].width)}),
        {0, 3, 1, 2});
    const Value slid =
        layer.kind == LayerKind::max_pool ? out_.node("MaxPool", {planes}, window_of(layer)) : product(index, planes);
    return out_.reshape(out_.transpose(slid, {0, 2, 3, 1}), {dim(extents_[index].count()), dim(layer.width)});
  }

  Value present(std::size_t index) {
    const Layer& layer = spec_.layers[index];
    const std::size_t count = extents_[index].count();
    const Value all =
        layer.reads_bytes
            ? out_.node("Mul", {out_.cast(out_.columns(inputs_.bytes, layer.first_byte, count * layer.width), float32),
                                out_.scalar(byte_scale)})
            : out_.columns(values_[0], layer.first, count * layer.width);
    const std::size_t frames = layer.kind == LayerKind::entities ? 1 : layer.stored_frames();
    if (frames == 1) return out_.reshape(all, {dim(count), dim(layer.width)});
    if (frames == layer.width) return out_.transpose(out_.reshape(all, {dim(layer.width), dim(count)}), {0, 2, 1});
    return out_.reshape(
        out_.transpose(out_.reshape(all, {dim(frames), dim(count), dim(layer.width / frames)}), {0, 2, 1, 3}),
        {dim(count), dim(layer.width)});
  }

  Value one_hot(const Layer& layer, const Value& input) {
    Ints sources;
    std::vector<float> values;
    std::string discrete;
    for (std::size_t i = 0; i < layer.categories.size(); ++i) {
      for (std::size_t value = 0; value < std::max<std::size_t>(layer.categories[i], 1); ++value) {
        sources.push_back(dim(i));
        values.push_back(static_cast<float>(value));
        discrete.push_back(layer.categories[i] > 0 ? '\1' : '\0');
      }
    }
    const Value spread = out_.node("Gather", {input, out_.ints(sources)}, {{"axis", last_axis}});
    const Value marks = out_.cast(out_.node("Equal", {spread, out_.floats(values)}), float32);
    return out_.node("Where", {out_.constant(boolean, {dim(discrete.size())}, discrete), marks, spread});
  }

  Value look_up(const Layer& layer, const Value& input) {
    Ints strides(std::max<std::size_t>(layer.categories.size(), 1), 1);
    for (std::size_t i = strides.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * dim(layer.categories[i]);
    const Value digits =
        layer.kind == LayerKind::table
            ? input
            : out_.node("Clip", {input, out_.scalar(0), out_.scalar(static_cast<float>(layer.rows - 1))});
    const Value row =
        out_.node("ReduceSum", {out_.node("Mul", {out_.cast(digits, int64), out_.ints(strides)}), out_.ints({1})},
                  {{"keepdims", std::int64_t{0}}});
    return out_.node("Gather", {matrix(layer), row});
  }

  /// Whether any of the entities' numbers along these axes is not zero.
  Value any_of_entities(std::size_t layer, const Ints& axes) {
    const Value sizes = out_.node("Abs", {values_[extents_[layer].source]});
    return out_.node("Greater", {out_.node("ReduceMax", {sizes}, {{"axes", axes}}), out_.scalar(0)});
  }

  bool has_padding(std::size_t layer) const { return extents_[layer].kind == Extent::Kind::entities; }

  Value or_illegal(const Value& wanted, const Value& scores) {
    return out_.node("Where", {wanted, scores, out_.scalar(kernels::illegal_log_probability)});
  }

  Value attend(std::size_t index, const Value& input) {
    const Layer& layer = spec_.layers[index];
    const std::int64_t count = dim(extents_[index].count());
    const std::size_t each = layer.width / layer.heads;
    const auto part = [&](std::size_t which, const Ints& order) {
      return out_.transpose(
          out_.reshape(out_.columns(input, which * layer.width, layer.width), {count, dim(layer.heads), dim(each)}),
          order);
    };
    Value scores = out_.node("Mul", {out_.node("MatMul", {part(0, {0, 2, 1, 3}), part(1, {0, 2, 3, 1})}),
                                     out_.scalar(1 / std::sqrt(static_cast<float>(each)))});
    if (has_padding(index)) scores = or_illegal(out_.reshape(any_of_entities(index, {2}), {1, 1, count}), scores);
    const Value attended = out_.node("MatMul", {out_.node("Softmax", {scores}), part(2, {0, 2, 1, 3})});
    return out_.reshape(out_.transpose(attended, {0, 2, 1, 3}), {count, dim(layer.width)});
  }

  Value gather(const Layer& layer, const Value& input) {
    const std::size_t read = layer.inputs[0];
    const auto of_present = [&](const Value& all) {
      return has_padding(read) ? or_illegal(any_of_entities(read, {2}), all) : all;
    };
    Value gathered;
    if (layer.kind == LayerKind::pool) {
      gathered = out_.node("ReduceMax", {of_present(input)}, {{"axes", Ints{1}}});
    } else if (layer.kind == LayerKind::mean && !has_padding(read)) {
      gathered = out_.node("ReduceMean", {input}, {{"axes", Ints{1}}});
    } else {
      const Value scores = of_present(layer.kind == LayerKind::mean ? out_.scalar(0) : values_[layer.inputs[1]]);
      gathered = out_.node("MatMul", {out_.node("Softmax", {out_.transpose(scores, {0, 2, 1})}), input});
    }
    if (has_padding(read)) gathered = out_.node("Where", {any_of_entities(read, {1, 2}), gathered, out_.scalar(0)});
    return out_.reshape(gathered, {dim(layer.width)});
  }

  Value concat(std::size_t index) {
    std::vector<Value> parts;
    for (const std::size_t read : spec_.layers[index].inputs) {
      parts.push_back(extents_[read] == extents_[index]
                          ? values_[read]
                          : out_.node("Expand", {out_.unsqueeze(values_[read], 1),
                                                 out_.ints({1, dim(extents_[index].count()), 1})}));
    }
    return out_.node("Concat", parts, {{"axis", last_axis}});
  }

  Value run_gru(std::size_t index, const Value& input) {
    const std::size_t width = spec_.layers[index].width;
    const Value previous = out_.columns(values_[0], spec_.layers[index].first - inputs_.byte_columns, width);
    const Value recurrent = product(index, previous);
    const auto part = [&](const Value& all, std::size_t which) { return out_.columns(all, which * width, width); };
    const auto gate = [&](std::size_t which) {
      return out_.node("Sigmoid", {out_.node("Add", {part(input, which), part(recurrent, which)})});
    };
    const Value fresh =
        out_.node("Tanh", {out_.node("Add", {part(input, 2), out_.node("Mul", {gate(0), part(recurrent, 2)})})});
    return out_.node("Add", {fresh, out_.node("Mul", {gate(1), out_.node("Sub", {previous, fresh})})});
  }

  Value value_of(std::size_t index) {
    const Layer& layer = spec_.layers[index];
    const Value& input = values_[layer.inputs.empty() ? 0 : layer.inputs[0]];
    switch (layer.kind) {
      case LayerKind::dense:
        return product(index, input);
      case LayerKind::layer_norm:
        return out_.node("LayerNormalization",
                         {input, out_.floats(numbers(layer, ".weight")), out_.floats(numbers(layer, ".bias"))},
                         {{"epsilon", kernels::layer_norm_epsilon}});
      case LayerKind::add:
        return out_.node("Add", {input, values_[layer.inputs[1]]});
      case LayerKind::identity:
        return input;
      case LayerKind::one_hot:
        return one_hot(layer, input);
      case LayerKind::table:
      case LayerKind::embedding:
        return look_up(layer, input);
      case LayerKind::slice:
        return out_.columns(input, layer.first, layer.width);
      case LayerKind::pool:
      case LayerKind::mean:
      case LayerKind::attention_pool:
        return gather(layer, input);
      case LayerKind::grid:
      case LayerKind::entities:
        return present(index);
      case LayerKind::convolution:
      case LayerKind::max_pool:
        return apply_window(index, input);
      case LayerKind::attention:
        return attend(index, input);
      case LayerKind::flatten:
        return out_.reshape(input, {dim(layer.width)});
      case LayerKind::concat:
        return concat(index);
      case LayerKind::gru:
        return run_gru(index, input);
      case LayerKind::constant:  // It has no axis for the batch, so only an operation can read it.
        return out_.floats(numbers(layer, ".bias"));
      case LayerKind::operation:
        return add_operation(out_, layer, input, values_[layer.inputs.back()]);
      case LayerKind::input:
      case LayerKind::batch_norm:
      case LayerKind::code:
      case LayerKind::bag:
      case LayerKind::score:
        break;
    }
    throw InputError(fmt::format("the layer {} has no part in acting, and no form in ONNX", in_quotes(layer.name)));
  }

  Writer& out_;
  const Network& network_;
  const NetworkSpec& spec_;
  std::vector<Extent> extents_;
  Precision precision_;
  ActivationSteps steps_;
  std::map<std::string, Parameter> parameters_;
  Inputs inputs_;
  std::vector<Value> values_;
};

}  // namespace

std::vector<Value> add_network(Writer& writer, const Network& network, const Inputs& inputs, Precision precision,
                               const ActivationSteps& steps) {
  return Translator(writer, network, precision, steps).run(inputs);
}

}  // namespace rollick::onnx
