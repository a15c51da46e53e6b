#include "nn/layer_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/options.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

struct Argument {
  const char* name;
  std::size_t ListedLayer::*field;
  std::size_t initial;  ///< 0 if there is no default.
  double most;
  double least = 1;
};

struct LayerSyntax {
  const char* name;
  std::vector<Argument> arguments;
};

/// In the order of ListedLayer::Kind.
const std::vector<LayerSyntax>& signatures() {
  constexpr Argument width{"width", &ListedLayer::width, 0, 1e5};
  constexpr Argument size{"size", &ListedLayer::size, 3, 64};
  constexpr Argument stride{"stride", &ListedLayer::stride, 1, 64};
  constexpr Argument dilation{"dilation", &ListedLayer::dilation, 1, 64};
  constexpr Argument padding{"padding", &ListedLayer::padding, ListedLayer::usual_padding, 64, 0};
  static const std::vector<LayerSyntax> all{{"dense", {width}},
                                            {"conv", {width, size, stride, dilation, padding}},
                                            {"residual", {size, dilation}},
                                            {"multiscale", {}},
                                            {"max_pool", {{"size", &ListedLayer::size, 2, 64}, stride, padding}},
                                            {"transformer", {{"heads", &ListedLayer::heads, 4, 1024}}},
                                            {"layer_norm", {}},
                                            {"flatten", {}},
                                            {"max", {}},
                                            {"mean", {}},
                                            {"attention_pool", {}},
                                            {"gru", {width}},
                                            {"relu", {}},
                                            {"impala", {width}},
                                            {"downsample", {width}}};
  return all;
}

/// Refuses the layer unless one of `all` has that name.
template <typename Named>
std::size_t index_named(const std::vector<Named>& all, std::string_view name, const char* noun,
                        const ListedLayer& layer) {
  std::vector<std::string> names;
  for (const Named& each : all) {
    if (each.name == name) return names.size();
    names.emplace_back(each.name);
  }
  layer.refuse(fmt::format("there is no {} {}; {}", noun, in_quotes(name), name_hint(name, names)));
}

}  // namespace

void ListedLayer::refuse(const std::string& problem) const {
  throw InputError(fmt::format("the network has the layer {}, but {}", in_quotes(text), problem));
}

ListedLayer ListedLayer::parse(const std::string& text) {
  ListedLayer layer{.text = text};
  const std::string_view whole = trimmed(text);
  const std::size_t open = whole.find('(');
  const std::size_t index = index_named(signatures(), trimmed(whole.substr(0, open)), "layer", layer);
  layer.kind = static_cast<Kind>(index);
  const std::vector<Argument>& arguments = signatures()[index].arguments;
  std::vector<std::string> given;
  if (open != std::string_view::npos) {
    if (!whole.ends_with(')')) layer.refuse("its bracket is not closed at its end");
    given = split_at_commas(whole.substr(open + 1, whole.size() - open - 2));
    if (!given.empty() && given.back().empty()) given.pop_back();
  }
  if (given.size() > arguments.size()) layer.refuse(fmt::format("that takes at most {} number(s)", arguments.size()));
  std::set<std::string_view> named_already;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::string_view word = given[i];
    const std::size_t equals = word.find('=');
    const bool named = equals != std::string_view::npos;
    const Argument& argument =
        arguments[named ? index_named(arguments, trimmed(word.substr(0, equals)), "argument", layer) : i];
    if (!named_already.insert(argument.name).second) layer.refuse(fmt::format("its {} is given twice", argument.name));
    try {
      layer.*argument.field = static_cast<std::size_t>(
          read_count(argument.name, std::string(trimmed(named ? word.substr(equals + 1) : word)),
                     {argument.least, argument.most}));
    } catch (const InputError& error) {
      layer.refuse(error.what());
    }
  }
  for (const Argument& argument : arguments) {
    if (named_already.contains(argument.name)) continue;
    std::size_t& value = layer.*argument.field;
    value = layer.kind == Kind::max_pool && argument.field == &ListedLayer::stride ? layer.size : argument.initial;
    if (value == 0) layer.refuse(fmt::format("it needs a {}, as in {}(64)", argument.name, signatures()[index].name));
  }
  return layer;
}

std::vector<std::string> architecture_names() {
  return {"auto", "dense", "conv", "resnet", "multiscale", "attention", "gru", "nature", "impala", "downsample"};
}

std::vector<std::string> architecture_layers(const std::string& name, std::size_t width, std::size_t blocks) {
  if (name == "auto" || name == "dense") return {};
  if (name == "impala") {
    const std::size_t first = width > 0 ? width : 16;
    return {fmt::format("impala({})", first), fmt::format("impala({})", 2 * first),
            fmt::format("impala({})", 2 * first), "relu"};
  }
  const bool on_grid = name != "attention" && name != "gru";
  if (width == 0) width = on_grid ? 32 : 64;
  if (name == "downsample") return {fmt::format("downsample({})", width)};
  if (name == "nature")
    return {fmt::format("conv({}, size=8, stride=4, padding=0)", width),
            fmt::format("conv({}, size=4, stride=2, padding=0)", 2 * width),
            fmt::format("conv({}, size=3, padding=0)", 2 * width)};
  std::vector<std::string> layers{fmt::format("{}({})", on_grid ? "conv" : "dense", width)};
  if (name == "gru") return {layers[0], fmt::format("gru({})", width)};
  if (name == "conv") {
    layers.insert(layers.end(), blocks, fmt::format("conv({}, stride=2)", width));
  } else if (name == "attention") {
    layers.insert(layers.end(), blocks, fmt::format("transformer({})", width % 16 == 0 ? width / 16 : 1));
  } else {
    layers.insert(layers.end(), blocks, name == "resnet" ? "residual" : "multiscale");
    layers.push_back(fmt::format("conv({}, size=1)", (width + 1) / 2));
  }
  return layers;
}

}  // namespace rollick
