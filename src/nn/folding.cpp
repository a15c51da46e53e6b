#include "nn/folding.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/text.h"
#include "kernels/layer_norm.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// For each dense layer's name, that of the BatchNorm which follows it everywhere.
std::map<std::string, std::string> pairs_in(const NetworkSpec& spec) {
  std::map<std::string, std::string> norms;
  for (const Layer& layer : spec.layers) {
    if (layer.kind == LayerKind::batch_norm) norms[spec.layers[layer.inputs[0]].name] = layer.name;
  }
  const auto check = [&](std::size_t read, const std::string& reader) {
    const auto norm = norms.find(spec.layers[read].name);
    if (norm != norms.end() && norm->second != reader)
      throw InputError(fmt::format("the layer {} is used both with its BatchNorm and without", in_quotes(norm->first)));
  };
  for (const Layer& layer : spec.layers) {
    for (const std::size_t input : layer.inputs) check(input, layer.name);
  }
  for (const Output& output : spec.outputs) check(output.layer, {});
  return norms;
}

NetworkSpec without_batch_norms(const NetworkSpec& spec) {
  NetworkSpec plain;
  std::vector<std::size_t> places;
  for (Layer layer : spec.layers) {
    for (std::size_t& input : layer.inputs) input = places[input];
    if (layer.kind == LayerKind::batch_norm) plain.layers[layer.inputs[0]].activation = layer.activation;
    places.push_back(layer.kind == LayerKind::batch_norm ? layer.inputs[0] : plain.add(layer));
  }
  for (const Output& output : spec.outputs) plain.outputs.push_back({output.name, places[output.layer]});
  return plain;
}

}  // namespace

Network fold_batch_norms(const NetworkSpec& spec, std::span<const float> parameters) {
  std::vector<float> values(parameters.begin(), parameters.end());
  std::map<std::string, std::span<float>> arrays;
  for (const Parameter& parameter : spec.parameters())
    arrays[parameter.name] = std::span(values).subspan(parameter.offset, parameter.range().count);
  for (const auto& [dense, norm] : pairs_in(spec)) {
    const std::span weights = arrays[dense + ".weight"];
    const std::span bias = arrays[dense + ".bias"];
    const std::span gain = arrays[norm + ".weight"];
    const std::span shift = arrays[norm + ".bias"];
    const std::span mean = arrays[norm + ".mean"];
    const std::span variance = arrays[norm + ".variance"];
    for (std::size_t j = 0; j < bias.size(); ++j) {
      const float scale = gain[j] / std::sqrt(variance[j] + kernels::layer_norm_epsilon);
      for (std::size_t i = j; i < weights.size(); i += bias.size()) weights[i] *= scale;
      bias[j] = (bias[j] - mean[j]) * scale + shift[j];
    }
  }
  Network folded{without_batch_norms(spec)};
  folded.share_from(spec, values);
  return folded;
}

}  // namespace rollick
