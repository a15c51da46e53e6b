#include "nn/layer_list.h"

#include <fmt/core.h>

#include <algorithm>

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
  static const std::vector<LayerSyntax> all{{"dense", {width}},
                                            {"conv", {width, size, stride, dilation}},
                                            {"residual", {size, dilation}},
                                            {"multiscale", {}},
                                            {"max_pool", {{"size", &ListedLayer::size, 2, 64}, stride}},
                                            {"transformer", {{"heads", &ListedLayer::heads, 4, 1024}}},
                                            {"layer_norm", {}},
                                            {"flatten", {}},
                                            {"max", {}},
                                            {"mean", {}},
                                            {"attention_pool", {}},
                                            {"gru", {width}}};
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
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::string_view word = given[i];
    const std::size_t equals = word.find('=');
    const bool named = equals != std::string_view::npos;
    const Argument& argument =
        arguments[named ? index_named(arguments, trimmed(word.substr(0, equals)), "argument", layer) : i];
    if (layer.*argument.field > 0) layer.refuse(fmt::format("its {} is given twice", argument.name));
    try {
      layer.*argument.field = static_cast<std::size_t>(
          read_count(argument.name, std::string(trimmed(named ? word.substr(equals + 1) : word)), {1, argument.most}));
    } catch (const InputError& error) {
      layer.refuse(error.what());
    }
  }
  for (const Argument& argument : arguments) {
    std::size_t& value = layer.*argument.field;
    if (value == 0)
      value = layer.kind == Kind::max_pool && argument.field == &ListedLayer::stride ? layer.size : argument.initial;
    if (value == 0) layer.refuse(fmt::format("it needs a {}, as in {}(64)", argument.name, signatures()[index].name));
  }
  return layer;
}

std::vector<std::string> architecture_names() { return {"dense", "conv", "resnet", "multiscale", "attention", "gru"}; }

std::vector<std::string> architecture_layers(const std::string& name, std::size_t width, std::size_t blocks) {
  if (name == "dense") return {};
  const bool on_grid = name != "attention" && name != "gru";
  if (width == 0) width = on_grid ? 32 : 64;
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
