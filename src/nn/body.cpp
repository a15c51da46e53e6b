#include "nn/body.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/json.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "nn/blocks.h"
#include "nn/trunk.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// The first array of a layout that has two or three axes. `start` counts the numbers before it.
std::vector<std::size_t> first_shape(const Json& node, std::size_t& start) {
  if (!node.contains("items")) {
    std::vector<std::size_t> shape = node.at("shape");
    if (shape.size() == 2 || shape.size() == 3) return shape;
    start += std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    return {};
  }
  for (const Json& item : node["items"]) {
    if (std::vector<std::size_t> shape = first_shape(item, start); !shape.empty()) return shape;
  }
  return {};
}

struct PlanesGuess {
  bool last;
  bool is_clear;
};

/// Which end of three axes counts the planes. The other two axes are the sides of a board or an image.
PlanesGuess guess_planes(const std::vector<std::size_t>& shape) {
  constexpr std::size_t most_colors = 4;
  const auto elongation = [&shape](std::size_t first) {
    const auto [shorter, longer] = std::minmax(shape[first], shape[first + 1]);
    return static_cast<double>(longer) / static_cast<double>(shorter);
  };
  if (shape[0] == shape[2]) return {false, false};
  if (shape[0] == shape[1] || shape[1] == shape[2]) return {shape[0] == shape[1], true};
  if (shape[1] > most_colors && (shape[0] > most_colors) != (shape[2] > most_colors))
    return {shape[2] <= most_colors, true};
  return {elongation(0) < elongation(1),
          std::max(elongation(0), elongation(1)) >= 2 * std::min(elongation(0), elongation(1))};
}

Layer input_view_of(std::vector<std::size_t> shape, bool planes_last, bool as_grid) {
  if (!as_grid) return {.kind = LayerKind::entities, .inputs = {0}, .width = shape[1], .height = shape[0]};
  if (shape.size() == 2) shape.insert(planes_last ? shape.end() : shape.begin(), 1);
  if (planes_last) std::rotate(shape.begin(), shape.begin() + 2, shape.end());
  return {.kind = LayerKind::grid,
          .inputs = {0},
          .width = shape[0],
          .height = shape[1],
          .length = shape[2],
          .planes_last = planes_last};
}

}  // namespace

void BodyOptions::declare(Options& options) {
  options.add("network.architecture", architecture, architecture_names(),
              "The layers that come before network.hidden.");
  options.add("network.width", width, {0, 1e5},
              "An architecture's channels, or the width of its entities or its GRU; 0 for 32 on a grid, else 64.");
  options.add("network.blocks", blocks, {0, 60},
              "An architecture's strided, residual, multi-scale or transformer blocks.");
  options.add("network.layers", layers,
              "In place of an architecture: layers such as conv(32, stride=2), residual, transformer(4) or gru(64).");
  options.add("network.shape", shape, {1, 1e6},
              "[planes, height, width] or [entities, numbers of each] in the observation; [] for the env's own.");
  options.add("network.shape_start", shape_start, {0, 1e7},
              "The numbers of the observation that come before network.shape.");
  options.add("network.planes_last", planes_last, "network.shape is [height, width, planes], as an image is.");
}

void BodyOptions::finalize(const Options& options, const std::string& layout) {
  if (!layers.empty() && options.set_by_user("network.architecture")) {
    if (!options.set_by_user("network.layers")) layers.clear();
    if (!layers.empty() && architecture != "dense")
      throw InputError("network.layers takes the place of network.architecture; set only one of them");
  }
  if (!layers.empty()) architecture = "dense";
  if (architecture == "dense" && options.set_by_user("network.width") && width > 0)
    notice("network.width is for a network.architecture, and there is none; network.hidden sets dense layers' widths");
  if (!shape.empty() || layout.empty() || listed().empty()) return;
  std::size_t start = 0;
  shape = first_shape(parse_json(layout).at("observation"), start);
  shape_start = shape.empty() ? 0 : start;
  if (options.set_by_user("network.planes_last")) return;
  planes_last = shape.size() == 3 && guess_planes(shape).last;
  if (shape.size() != 3 || !std::ranges::any_of(listed(), &ListedLayer::slides)) return;
  const std::size_t side = planes_last ? 0 : 1;
  notice(fmt::format(
      "the observation's shape ({}, {}, {}) {} read as {} plane(s) of {} by {}; for planes {}, set "
      "network.planes_last={}",
      shape[0], shape[1], shape[2], guess_planes(shape).is_clear ? "is" : "is ambiguous, and is",
      shape[planes_last ? 2 : 0], shape[side], shape[side + 1], planes_last ? "first" : "last", !planes_last));
}

std::vector<ListedLayer> BodyOptions::listed() const {
  std::vector<ListedLayer> all;
  for (const std::string& text : layers.empty() ? architecture_layers(architecture, width, blocks) : layers)
    all.push_back(ListedLayer::parse(text));
  return all;
}

bool BodyOptions::has(ListedLayer::Kind kind) const {
  const std::vector<ListedLayer> all = listed();
  return std::ranges::find(all, kind, &ListedLayer::kind) != all.end();
}

Body::Body(const BodyOptions& options, Activation activation, const EnvSpec& env)
    : listed_(options.listed()), activation_(activation), fields_(env.observation) {
  const auto needs_shape = std::find_if(listed_.begin(), listed_.end(), [](const ListedLayer& layer) {
    return layer.slides() || layer.gathers() || layer.kind == ListedLayer::Kind::transformer;
  });
  if (needs_shape == listed_.end() && options.architecture != "attention") return;
  const ListedLayer& blamed = needs_shape == listed_.end() ? listed_[0] : *needs_shape;
  std::vector<std::size_t> shape = options.shape;
  if (shape.empty()) shape.assign(env.shape.begin(), env.shape.end());
  if (shape.size() != 2 && shape.size() != 3)
    blamed.refuse(
        "it needs to know the observation's shape; set network.shape to [planes, height, width], or to [entities, "
        "numbers of each]");
  double count = 1;
  for (const std::size_t side : shape) count *= static_cast<double>(side);
  const std::size_t size = observation_size(fields_);
  if (count == 0 || count + static_cast<double>(options.shape_start) > static_cast<double>(size))
    throw InputError(
        fmt::format("network.shape has {} numbers from number {} on, which do not fit an observation of {}", count,
                    options.shape_start, size));
  const bool slides = std::any_of(listed_.begin(), listed_.end(), std::mem_fn(&ListedLayer::slides));
  if (shape.size() == 3 && !slides &&
      (options.has(ListedLayer::Kind::transformer) || options.architecture == "attention"))
    blamed.refuse(
        "the observation is a grid, and attention alone cannot tell where a cell is; put a conv layer first, or set "
        "network.shape to [entities, numbers of each]");
  view_ = slides || shape.size() == 3 ? Extent::Kind::grid : Extent::Kind::entities;
  shaped_ = {options.shape_start, static_cast<std::size_t>(count)};
  input_view_ = input_view_of(shape, options.planes_last, view_ == Extent::Kind::grid);
}

bool Body::is_recurrent() const {
  return std::ranges::find(listed_, ListedLayer::Kind::gru, &ListedLayer::kind) != listed_.end();
}

std::size_t Body::with_rest(NetworkSpec& spec, const std::string& name, std::size_t layer,
                            std::size_t observation) const {
  const std::vector<std::size_t> categories = category_counts(fields_);
  std::vector<std::size_t> parts{layer};
  for (const Range rest : {Range{0, shaped_.first}, Range{shaped_.end(), categories.size() - shaped_.end()}}) {
    if (rest.count == 0) continue;
    const std::size_t slice = add_slice(spec, {spec.layers[observation].first + rest.first, rest.count});
    parts.push_back(add_encoding(spec, slice, {&categories[rest.first], &categories[rest.first] + rest.count},
                                 fmt::format("encoded.{}", rest.first)));
  }
  return add_concat(spec, name + ".joined", parts);
}

std::size_t Body::present(NetworkSpec& spec, const std::string& name, std::size_t observation) const {
  constexpr std::size_t most_repeated = 32;  // More would outweigh a cell's own numbers, and its time.
  if (view_ == Extent::Kind::row) return add_encoding(spec, observation, fields_);
  Layer layer = input_view_;
  layer.name = name + ".shaped";
  layer.first = spec.layers[observation].first + shaped_.first;
  const std::size_t shaped = spec.add(layer);
  const std::size_t rest = encoded_width(category_counts(fields_)) - shaped_.count;
  return rest <= most_repeated ? with_rest(spec, layer.name, shaped, observation) : shaped;
}

std::size_t Body::attend_to(NetworkSpec& spec, const std::string& name, std::size_t set,
                            std::size_t observation) const {
  return with_rest(spec, name, add_block(spec, {ListedLayer::Kind::attention_pool}, name, set, activation_),
                   observation);
}

Body::Ends Body::add_to(NetworkSpec& spec, const std::string& name, std::size_t observation, bool attending) const {
  using Kind = ListedLayer::Kind;
  Ends ends{present(spec, name, observation)};
  const auto gather = [&](const ListedLayer& how) {
    const std::string gathered = name + ".gathered";
    ends.set = ends.last;
    ends.last = attending
                    ? attend_to(spec, gathered, ends.set, observation)
                    : with_rest(spec, gathered, add_block(spec, how, gathered, ends.set, activation_), observation);
  };
  const auto needs_pooling = [&] { return view_ != Extent::Kind::row && ends.set == 0; };
  const ListedLayer usual{view_ == Extent::Kind::grid ? Kind::flatten : Kind::max};
  for (std::size_t i = 0; i < listed_.size(); ++i) {
    const ListedLayer& listed = listed_[i];
    if (needs_pooling() && (listed.gathers() || listed.kind == Kind::gru)) {
      gather(listed.gathers() ? listed : usual);
      if (listed.gathers()) continue;
    }
    if (ends.last == 0 && listed.kind == Kind::layer_norm) ends.last = add_slice(spec, {0, observation_size(fields_)});
    ends.last = add_block(spec, listed, fmt::format("{}.layer{}", name, i), ends.last, activation_);
  }
  if (needs_pooling()) gather(usual);
  return ends;
}

}  // namespace rollick
