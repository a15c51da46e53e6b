#include "nn/body.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/images.h"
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

bool has_axes(const Field& field) { return layout_of(field).has_value(); }

/// "nature" is made for about 84 by 84: it does not fit a much smaller image, and leaves too many cells of a larger
/// one.
std::string architecture_for(const std::vector<Field>& fields) {
  constexpr std::size_t most_side = 128;
  if (!has_image(fields)) return "dense";
  const bool fits = std::ranges::all_of(fields, [](const Field& field) {
    const std::optional<ImageLayout> image = layout_of(field);
    return !image || (std::min(image->height, image->length) >= least_nature_side &&
                      std::max(image->height, image->length) <= most_side);
  });
  return fits ? "nature" : "downsample";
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
              "The layers that come before network.hidden. auto: nature or downsample for an image, by its size, and "
              "else dense.");
  options.add("network.width", width, {0, 1e5},
              "An architecture's channels, or the width of its entities or its GRU; 0 for 32 on a grid, 16 in impala, "
              "and else 64.");
  options.add("network.blocks", blocks, {0, 60},
              "An architecture's strided, residual, multi-scale or transformer blocks.");
  options.add("network.layers", layers,
              "In place of an architecture: layers such as conv(32, stride=2), residual, transformer(4) or gru(64).");
  options.add("network.shape", shape, {1, 1e6},
              "[planes, height, width] or [entities, numbers of each] in the observation; [] for the env's own.");
  options.add("network.shape_start", shape_start, {0, 1e7},
              "The numbers of the observation that come before network.shape.");
  options.add("network.planes_last", planes_last, "network.shape is [height, width, planes], as an image is.");
  options.add(
      "network.graph", graph,
      "In place of an architecture: the layers of a network from PyTorch, as JSON. A run takes it from its --init.");
}

// Where there are several fields with axes, network.planes_last is only for those whose shape leaves it open.
void BodyOptions::choose_planes(const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    const std::optional<ImageLayout> image = layout_of(field);
    if (!image) continue;
    planes_last = image->guess.last;
    if (image->guess.is_clear) continue;
    return notice(fmt::format(
        "{} is ambiguous, and is read as {} plane(s) of {} by {}; for planes {}, set network.planes_last={}",
        describe({field}), image->planes(), image->height, image->length, planes_last ? "first" : "last",
        !planes_last));
  }
}

void BodyOptions::finalize(const Options& options, const std::vector<Field>& fields, const std::string& layout) {
  if (!graph.empty()) {
    if ((options.set_by_user("network.layers") && !layers.empty()) ||
        (options.set_by_user("network.architecture") && architecture != "dense"))
      throw InputError(
          "an imported network keeps its own layers, so leave out network.architecture and network.layers");
    architecture = "dense";
    return layers.clear();
  }
  if (architecture == "auto" && options.set_by_user("network.layers") && !layers.empty()) architecture = "dense";
  if (architecture == "auto") architecture = shape.empty() ? architecture_for(fields) : "dense";
  if (!layers.empty() && options.set_by_user("network.architecture")) {
    if (!options.set_by_user("network.layers")) layers.clear();
    if (!layers.empty() && architecture != "dense")
      throw InputError("network.layers takes the place of network.architecture; set only one of them");
  }
  if (!layers.empty()) architecture = "dense";
  if (architecture == "dense" && options.set_by_user("network.width") && width > 0)
    notice("network.width is for a network.architecture, and there is none; network.hidden sets dense layers' widths");
  if (!shape.empty() || listed().empty()) return;
  if (std::ranges::any_of(fields, has_axes)) {
    if (options.named("network.planes_last").origin == Origin::built_in) choose_planes(fields);
    return;
  }
  if (layout.empty()) return;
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
  if (!options.graph.empty()) graph_.emplace(options.graph, fields_);
  const auto needs_shape = std::find_if(listed_.begin(), listed_.end(), [](const ListedLayer& layer) {
    return layer.slides() || layer.gathers() || layer.kind == ListedLayer::Kind::transformer;
  });
  if (needs_shape == listed_.end() && options.architecture != "attention") return;
  if (options.shape.empty() && env.shape.empty() && std::ranges::any_of(listed_, &ListedLayer::slides) &&
      std::ranges::any_of(fields_, has_axes)) {
    take_fields(options.planes_last);
  } else {
    take_shape(options, env, needs_shape == listed_.end() ? listed_[0] : *needs_shape);
  }
}

void Body::take_fields(bool planes_last) {
  view_ = Extent::Kind::grid;
  const bool is_alone = std::ranges::count_if(fields_, has_axes) == 1;
  const std::size_t first_byte_column = ObservationColumns(fields_).numbers;
  Range numbers;
  Range bytes;
  for (const Field& field : fields_) {
    const bool is_bytes = field.type == Field::Type::byte;
    Range& place = is_bytes ? bytes : numbers;
    place = {place.end(), field_size(field)};
    std::optional<ImageLayout> image = layout_of(field);
    if (image && (is_alone || !image->guess.is_clear)) image = layout_of(field, planes_last);
    if (!image) {
      (is_bytes ? other_bytes_ : other_numbers_).push_back(place);
      continue;
    }
    input_views_.push_back({.kind = LayerKind::grid,
                            .inputs = {0},
                            .width = image->planes(),
                            .first = is_bytes ? first_byte_column : place.first,
                            .height = image->height,
                            .length = image->length,
                            .planes_last = image->channels > 1,
                            .frames = image->channels > 1 ? image->frames : 1,
                            .reads_bytes = is_bytes,
                            .first_byte = is_bytes ? place.first : 0});
  }
}

void Body::take_shape(const BodyOptions& options, const EnvSpec& env, const ListedLayer& blamed) {
  constexpr std::size_t most_repeated = 32;  // More would outweigh a cell's own numbers, and its time.
  std::vector<std::size_t> shape = options.shape;
  if (shape.empty()) shape.assign(env.shape.begin(), env.shape.end());
  const auto shaped_field = std::ranges::find_if(fields_, has_axes);
  std::size_t start = options.shape_start;
  if (shape.empty() && shaped_field != fields_.end() && shaped_field->type != Field::Type::byte) {
    shape.assign(shaped_field->shape.begin(), shaped_field->shape.end());
    start = ObservationColumns({fields_.begin(), shaped_field}).numbers;
  }
  if (shape.size() != 2 && shape.size() != 3)
    blamed.refuse(
        "it needs to know the observation's shape; set network.shape to [planes, height, width], or to [entities, "
        "numbers of each]");
  double count = 1;
  for (const std::size_t side : shape) count *= static_cast<double>(side);
  const ObservationColumns columns(fields_);
  const std::size_t size = columns.numbers;
  if (count == 0 || count + static_cast<double>(start) > static_cast<double>(size))
    throw InputError(fmt::format(
        "network.shape has {} numbers from number {} on, which do not fit an observation of {}", count, start, size));
  const bool slides = std::any_of(listed_.begin(), listed_.end(), std::mem_fn(&ListedLayer::slides));
  if (shape.size() == 3 && !slides &&
      (options.has(ListedLayer::Kind::transformer) || options.architecture == "attention"))
    blamed.refuse(
        "the observation is a grid, and attention alone cannot tell where a cell is; put a conv layer first, or set "
        "network.shape to [entities, numbers of each]");
  view_ = slides || shape.size() == 3 ? Extent::Kind::grid : Extent::Kind::entities;
  const Range shaped{start, static_cast<std::size_t>(count)};
  input_views_ = {input_view_of(shape, options.planes_last, view_ == Extent::Kind::grid)};
  input_views_[0].first = start;
  for (const Range rest : {Range{0, start}, Range{shaped.end(), size - shaped.end()}}) {
    if (rest.count > 0) other_numbers_.push_back(rest);
  }
  if (columns.bytes > 0) other_bytes_ = {{0, columns.bytes}};
  repeats_rest_ = encoded_width(category_counts(fields_)) + columns.bytes - shaped.count <= most_repeated;
}

bool Body::is_recurrent() const {
  return std::ranges::find(listed_, ListedLayer::Kind::gru, &ListedLayer::kind) != listed_.end();
}

std::size_t Body::with_rest(NetworkSpec& spec, const std::string& name, std::vector<std::size_t> parts,
                            std::size_t observation) const {
  const std::vector<std::size_t> categories = category_counts(fields_);
  const std::size_t first = spec.layers[observation].first;
  for (const Range rest : other_numbers_) {
    const std::size_t slice = add_slice(spec, {first + rest.first, rest.count});
    parts.push_back(add_encoding(spec, slice, {&categories[rest.first], &categories[rest.first] + rest.count},
                                 fmt::format("encoded.{}", rest.first)));
  }
  for (const Range rest : other_bytes_) parts.push_back(add_flat_bytes(spec, first + categories.size(), rest));
  return add_concat(spec, name + ".joined", parts);
}

std::size_t Body::present(NetworkSpec& spec, const std::string& name, Layer layer, std::size_t observation) const {
  layer.name = name + ".shaped";
  layer.first += spec.layers[observation].first;
  const std::size_t shaped = spec.add(layer);
  return repeats_rest_ ? with_rest(spec, layer.name, {shaped}, observation) : shaped;
}

std::size_t Body::attend_to(NetworkSpec& spec, const std::string& name, std::size_t set,
                            std::size_t observation) const {
  return with_rest(spec, name, {add_block(spec, {ListedLayer::Kind::attention_pool}, name, set, activation_)},
                   observation);
}

// Each view goes through layers of its own up to the first that gathers. The layers after that see them side by side.
Body::Ends Body::add_to(NetworkSpec& spec, const std::string& name, std::size_t observation, bool attending) const {
  using Kind = ListedLayer::Kind;
  if (graph_) return {graph_->add_to(spec, name, observation, {ImportedGraph::Part::actor})[0]};
  const auto add_listed = [&](const std::string& owner, std::size_t last, Range layers) {
    for (std::size_t i = layers.first; i < layers.end(); ++i) {
      if (last == 0 && (listed_[i].kind == Kind::layer_norm || listed_[i].kind == Kind::relu))
        last = add_slice(spec, {0, observation_size(fields_)});
      last = add_block(spec, listed_[i], fmt::format("{}.layer{}", owner, i), last, activation_);
    }
    return last;
  };
  if (view_ == Extent::Kind::row)
    return {add_listed(name, add_encoding(spec, observation, fields_), {0, listed_.size()})};

  std::size_t own = 0;
  while (own < listed_.size() && !listed_[own].gathers() && listed_[own].kind != Kind::gru) ++own;
  const bool is_listed = own < listed_.size() && listed_[own].gathers();
  ListedLayer gathering =
      is_listed ? listed_[own] : ListedLayer{view_ == Extent::Kind::grid ? Kind::flatten : Kind::max};
  if (attending) gathering = {Kind::attention_pool};
  std::size_t set = 0;
  std::vector<std::size_t> gathered;
  for (const Layer& view : input_views_) {
    const std::string owner = gathered.empty() ? name : fmt::format("{}.image{}", name, gathered.size());
    set = add_listed(owner, present(spec, owner, view, observation), {0, own});
    gathered.push_back(add_block(spec, gathering, owner + ".gathered", set, activation_));
  }
  const std::size_t next = own + (is_listed ? 1 : 0);
  return {add_listed(name, with_rest(spec, name + ".gathered", gathered, observation), {next, listed_.size() - next}),
          gathered.size() == 1 ? set : 0};
}

}  // namespace rollick
