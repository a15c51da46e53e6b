#include "nn/imported_graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/spaces.h"
#include "core/text.h"
#include "nn/spec_json.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::string_view graph_infix = ".graph.";

void check_graph(const NetworkSpec& graph, const std::vector<Field>& observation) {
  if (graph.layers[0].width != observation_size(observation))
    throw InputError(fmt::format("it was not made for the observation ({})", describe(observation)));
  const std::vector<std::size_t> categories = category_counts(observation);
  for (const Layer& layer : graph.layers) {
    const bool presents = layer.kind == LayerKind::slice || layer.kind == LayerKind::grid;
    const std::size_t first = layer.inputs.empty() ? 0 : graph.layers[layer.inputs[0]].first;
    const bool encodes_rightly =
        layer.categories.empty() || (first + layer.categories.size() <= categories.size() &&
                                     std::equal(layer.categories.begin(), layer.categories.end(), &categories[first]));
    if ((std::ranges::count(layer.inputs, 0) > 0 && !presents) || !encodes_rightly || layer.kind == LayerKind::gru ||
        layer.kind == LayerKind::bag || layer.kind == LayerKind::batch_norm)
      throw InputError(fmt::format("its layer {} does not fit", in_quotes(layer.name)));
  }
  graph.output("features");
  if (graph.outputs.size() > 1) graph.output("critic_features");
}

}  // namespace

ImportedGraph::ImportedGraph(std::string_view text, const std::vector<Field>& observation) {
  try {
    graph_ = network_from_json(parse_json(text));
    check_graph(graph_, observation);
  } catch (const std::exception& error) {
    throw InputError(fmt::format("network.graph cannot be used: {}", on_one_line(error.what())));
  }
}

std::vector<std::size_t> ImportedGraph::add_to(NetworkSpec& spec, const std::string& owner, std::size_t observation,
                                               const std::vector<Part>& parts) const {
  std::vector<std::size_t> ends;
  ends.reserve(parts.size());
  for (const Part part : parts)
    ends.push_back(graph_.output(part == Part::critic && has_critic() ? "critic_features" : "features"));
  std::vector<std::size_t> places(graph_.layers.size());
  for (const std::size_t index : graph_.layers_behind(ends)) {
    Layer layer = graph_.layers[index];
    if (std::ranges::count(layer.inputs, 0) > 0) layer.first += spec.layers[observation].first;
    for (std::size_t& input : layer.inputs) input = places[input];
    layer.name = fmt::format("{}{}{}", owner, graph_infix, layer.name);
    places[index] = spec.add(std::move(layer));
  }
  for (std::size_t& end : ends) end = places[end];
  return ends;
}

std::string_view name_in_graph(std::string_view parameter) {
  return parameter.substr(std::min(parameter.find(graph_infix), parameter.size()));
}

}  // namespace rollick
