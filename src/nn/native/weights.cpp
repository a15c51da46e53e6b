#include "nn/native/weights.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "kernels/row_product.h"

namespace rollick::native {
namespace {

void copy(ConstMatrixView from, MatrixView to, bool transposed) {
  if (transposed) return kernels::transpose(from, to);
  for (std::size_t i = 0; i < from.rows; ++i) std::copy_n(from[i], from.columns, to[i]);
}

bool suits_low_convolution(const NetworkSpec& spec, const Layer& layer) {
  const Layer& input = spec.layers[layer.inputs[0]];
  const bool reads_whole_rows =
      is_streamed(spec, layer.inputs[0]) && layer.window.padding == 0 && layer.window.dilation == 1;
  return layer.width % kernels::low_channels == 0 && (input.reads_bytes || !spec.is_observation(layer.inputs[0])) &&
         input.width * (reads_whole_rows ? layer.window.size : 1) % kernels::low_channels == 0;
}

}  // namespace

bool is_streamed(const NetworkSpec& spec, std::size_t index) {
  return spec.layers[index].kind == LayerKind::grid && spec.layers[index].width < vector_floats &&
         std::ranges::all_of(spec.layers, [index](const Layer& reader) {
           return reader.kind == LayerKind::convolution || std::ranges::count(reader.inputs, index) == 0;
         });
}

bool takes_low_precision(const NetworkSpec& spec, std::size_t index, kernels::LowPrecision precision) {
  constexpr std::size_t least_width = 32;
  const Layer& layer = spec.layers[index];
  if (layer.kind == LayerKind::convolution)
    return precision == kernels::LowPrecision::bf16 && suits_low_convolution(spec, layer);
  return layer.kind == LayerKind::dense && !spec.is_observation(layer.inputs[0]) && layer.width >= least_width &&
         spec.layers[layer.inputs[0]].width >= least_width &&
         (precision == kernels::LowPrecision::int8 || std::ranges::count(spec.outputs, index, &Output::layer) == 0);
}

Weights::Weights(NetworkSpec spec, std::span<const float> flat, Products products)
    : spec_(std::move(spec)),
      parameters_(spec_.parameters()),
      products_(products),
      transposes_(spec_.layers.size()),
      low_(spec_.layers.size()),
      narrow_(spec_.layers.size()) {
  std::set<std::string_view> never_thin;
  for (const Layer& layer : spec_.layers) {
    const bool thin = layer.kind == LayerKind::dense && layer.width <= kernels::thin_columns &&
                      layer.inputs[0] > 0;  // The input is not padded.
    if (!thin) never_thin.insert(layer.name);
  }
  std::map<std::string_view, Place> by_name;
  std::size_t size = 0;
  for (const Parameter& parameter : parameters_) {
    if (parameter.statistic != Parameter::Statistic::none) continue;
    const std::string& name = spec_.layers[parameter.layer].name;
    Place& place = by_name[name];
    if (parameter.is_bias) {
      place.bias = std::exchange(size, size + padded(parameter.columns));
    } else {
      place = {!never_thin.contains(name), size, parameter.rows, parameter.columns};
      if (place.thin) std::swap(place.rows, place.columns);
      size += place.rows * padded(place.columns);
    }
    place.owner = parameter.layer;
  }
  trained_ = size;
  for (const Parameter& parameter : parameters_) {
    if (parameter.statistic == Parameter::Statistic::mean)
      by_name[spec_.layers[parameter.layer].name].statistics =
          std::exchange(size, size + 2 * padded(parameter.columns) + vector_floats);
  }
  for (const Layer& layer : spec_.layers) places_.push_back(by_name[layer.name]);
  values_.resize(size);
  for (const Parameter& parameter : parameters_) {
    const std::string& name = spec_.layers[parameter.layer].name;
    if (std::ranges::any_of(spec_.layers, [&](const Layer& use) { return use.name == name && !use.frozen; }))
      reached_ = std::max(reached_, packed_range(parameter.range()).end());
  }
  if (size > trained_) reached_ = size;
  pack(flat, values_);
  plan_copies();
}

// Inference never calls `refresh`, so the low copies are made here. In int8 nothing is learnt.
void Weights::plan_copies() {
  const std::vector<bool> takes_gradient = spec_.gradient_paths();
  for (std::size_t i = 0; i < spec_.layers.size(); ++i) {
    const Layer& layer = spec_.layers[i];
    const bool multiplies =
        layer.kind == LayerKind::dense || layer.kind == LayerKind::convolution || layer.kind == LayerKind::gru;
    const bool carries_back =
        multiplies && !places_[i].thin && takes_gradient[layer.inputs[0]] && products_ != kernels::LowPrecision::int8;
    is_low_.push_back(products_ && takes_low_precision(spec_, i, *products_));
    if (!carries_back && !is_low_[i]) continue;
    const auto found = std::ranges::find(copies_, places_[i].owner, &Copies::owner);
    Copies& copies = found != copies_.end() ? *found : copies_.emplace_back(Copies{places_[i].owner});
    copies.transposed |= carries_back;
    copies.low |= is_low_[i];
  }
  for (const Copies& copies : copies_) refresh_forward(copies);
}

template <typename T>
View<T> Weights::packed_view(const Parameter& parameter, T* packed) const {
  const Place& place = places_[parameter.layer];
  if (parameter.statistic != Parameter::Statistic::none) {
    const std::size_t before = parameter.statistic == Parameter::Statistic::variance ? padded(parameter.columns) : 0;
    return {packed + place.statistics + before, 1, parameter.columns};
  }
  return parameter.is_bias ? View<T>{packed + place.bias, 1, parameter.columns} : place.weights_in(packed);
}

Range Weights::packed_range(Range flat) const {
  const auto start_of = [this](std::size_t offset) {
    const auto parameter = std::ranges::lower_bound(parameters_, offset, {}, &Parameter::offset);
    if (parameter == parameters_.end()) return trained_;
    return static_cast<std::size_t>(packed_view(*parameter, values_.data()).data - values_.data());
  };
  return {start_of(flat.first), start_of(flat.end()) - start_of(flat.first)};
}

void Weights::pack(std::span<const float> flat, std::span<float> packed) const {
  for (const Parameter& parameter : parameters_) {
    copy({flat.data() + parameter.offset, parameter.rows, parameter.columns, parameter.columns},
         packed_view(parameter, packed.data()), !parameter.is_bias && places_[parameter.layer].thin);
  }
}

std::vector<float> Weights::unpack(std::span<const float> packed) const {
  std::vector<float> flat(spec_.parameter_count());
  for (const Parameter& parameter : parameters_) {
    copy(packed_view(parameter, packed.data()),
         {flat.data() + parameter.offset, parameter.rows, parameter.columns, parameter.columns},
         !parameter.is_bias && places_[parameter.layer].thin);
  }
  return flat;
}

ConstMatrixView Weights::transposed(std::size_t layer) const {
  return places_[layer].thin ? places_[layer].weights_in(values_.data()) : transposes_[places_[layer].owner].view();
}

void Weights::keep_narrow(Precision precision) {
  const bool has_dots = precision == Precision::int8 && !kernels::dot_unit_for_rows().is_scalar();
  const std::vector<Extent> extents = spec_.extents();
  for (const Parameter& parameter : parameters_) {
    const Place& place = places_[parameter.layer];
    const LayerKind kind = spec_.layers[parameter.layer].kind;
    if (!is_narrowed(parameter) || place.thin || extents[parameter.layer].kind != Extent::Kind::row ||
        (kind != LayerKind::dense && kind != LayerKind::gru))
      continue;
    const std::span<const float> weights(&values_[place.weight], place.rows * padded(place.columns));
    Narrow& narrow = narrow_[place.owner];
    if (precision == Precision::fp16) {
      const std::vector<Half> halves = halves_of(weights);
      narrow.halves.assign(halves.begin(), halves.end());
    } else if (has_dots && kind == LayerKind::dense) {
      kernels::pack_low(place.weights_in(values_.data()), kernels::LowPrecision::int8, narrow.for_dots);
    } else if (precision == Precision::int8) {
      const Quantized quantized = Quantized::of(weights, padded(place.columns));
      narrow.values.assign(quantized.values.begin(), quantized.values.end());
      narrow.scales.assign(quantized.scales.begin(), quantized.scales.end());
    }
  }
}

void Weights::multiply_row(std::size_t layer, std::span<const float> input, std::span<float> out) const {
  const Place& place = places_[layer];
  const Narrow& narrow = narrow_[place.owner];
  kernels::RowProduct product{
      input, &values_[place.weight], nullptr, &values_[place.bias], spec_.layers[layer].activation, out};
  if (!narrow.halves.empty()) product.weights = narrow.halves.data();
  if (!narrow.values.empty()) {
    product.weights = narrow.values.data();
    product.scales = narrow.scales.data();
  }
  kernels::multiply_row(product);
}

std::size_t Weights::bytes() const {
  std::size_t total = values_.size() * sizeof(float);
  for (const Narrow& narrow : narrow_)
    total += narrow.halves.size() * sizeof(Half) + narrow.values.size() +
             (narrow.scales.size() + narrow.for_dots.words.size()) * sizeof(float);
  return total;
}

void Weights::follow_statistics(std::span<const float> gradient, float share) {
  for (const Parameter& parameter : parameters_) {
    if (parameter.statistic != Parameter::Statistic::mean) continue;
    const Range both{places_[parameter.layer].statistics, 2 * padded(parameter.columns)};
    const float groups = gradient[both.end()];
    for (std::size_t i = both.first; groups > 0 && i < both.end(); ++i)
      values_[i] += share * (gradient[i] / groups - values_[i]);
  }
}

void Weights::refresh_forward(const Copies& copies) {
  if (copies.low)
    kernels::pack_low(places_[copies.owner].weights_in(values_.data()), *products_, low_[copies.owner].forward);
}

void Weights::refresh_backward(const Copies& copies) {
  if (!copies.transposed) return;
  const ConstMatrixView weights = places_[copies.owner].weights_in(values_.data());
  Matrix& transposed = transposes_[copies.owner];
  const std::size_t side = spec_.layers[copies.owner].window.size;
  const std::size_t inputs = weights.rows / (side * side);
  if (transposed.rows() == 0) transposed = Matrix(side * side * weights.columns, inputs);
  for (std::size_t tap = 0; tap < side * side; ++tap) {
    kernels::transpose(weights.row_range({tap * inputs, inputs}),
                       transposed.view().row_range({tap * weights.columns, weights.columns}));
  }
  if (copies.low) kernels::pack_low(transposed, *products_, low_[copies.owner].backward);
}

void Weights::refresh(ThreadPool& threads, bool may_share) {
  constexpr std::size_t floats_worth_sharing = 30'000;
  threads.for_each(2 * copies_.size(), may_share && values_.size() >= floats_worth_sharing,
                   [this](std::size_t i, std::size_t) {
                     i < copies_.size() ? refresh_backward(copies_[i]) : refresh_forward(copies_[i - copies_.size()]);
                   });
}

}  // namespace rollick::native
