#include "nn/spec_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/spaces.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

// The file's words for each enum, in the enum's order.
constexpr std::array layer_words{"input",     "dense",    "layer_norm",     "add",        "constant",    "one_hot",
                                 "table",     "slice",    "embedding",      "batch_norm", "code",        "bag",
                                 "pool",      "score",    "grid",           "entities",   "convolution", "max_pool",
                                 "attention", "mean",     "attention_pool", "flatten",    "concat",      "gru",
                                 "identity",  "operation"};
constexpr std::array operation_words{"affine",  "clamp",         "exp",         "tanh",     "log_tanh_slope", "square",
                                     "huber",   "stop_gradient", "add",         "subtract", "multiply",       "minimum",
                                     "columns", "sum",           "log_sum_exp", "argmax",   "gather"};
constexpr std::array action_words{"discrete", "multi_discrete", "box", "mixed"};
constexpr std::array field_words{"real", "discrete", "byte"};

template <typename Enum, typename Words>
const char* word_for(Enum value, const Words& words) {
  return words[static_cast<std::size_t>(value)];
}

template <typename Enum, typename Words>
Enum from_word(const Json& json, const Words& words) {
  const auto word = json.get<std::string>();
  const auto found = std::find(words.begin(), words.end(), word);
  if (found == words.end()) throw InputError(fmt::format("{} is not a word of this format", in_quotes(word)));
  return static_cast<Enum>(found - words.begin());
}

// JSON has no infinity, so an absent bound is null.
Json bounds_to_json(const std::vector<float>& bounds) {
  Json list = Json::array();
  for (const float bound : bounds) list.push_back(std::isfinite(bound) ? Json(bound) : Json());
  return list;
}

std::vector<float> bounds_from_json(const Json& list, float absent) {
  std::vector<float> bounds;
  for (const Json& bound : list) bounds.push_back(bound.is_null() ? absent : bound.get<float>());
  return bounds;
}

/// In a field with a shape, one bound may stand for all.
Field field_from_json(const Json& json) {
  Field field{json.at("name"),
              from_word<Field::Type>(json.at("type"), field_words),
              {},
              {},
              json.value("shape", std::vector<int>())};
  double count = 1;
  for (const int side : field.shape) count *= field.type == Field::Type::byte ? 1 : std::max(side, 0);
  if (count > max_layer_width) throw InputError("a field's shape is too large");
  const auto bounds = [count](const Json& given, float absent) {
    return given.is_array()
               ? bounds_from_json(given, absent)
               : std::vector(static_cast<std::size_t>(count), given.is_null() ? absent : given.get<float>());
  };
  field.low = bounds(json.at("low"), -INFINITY);
  field.high = bounds(json.at("high"), INFINITY);
  return field;
}

}  // namespace

Json to_json(const NetworkSpec& network) {
  Json json = {{"layers", Json::array()}, {"outputs", Json::object()}};
  for (const Layer& layer : network.layers) {
    json["layers"].push_back({{"kind", word_for(layer.kind, layer_words)},
                              {"name", layer.name},
                              {"inputs", layer.inputs},
                              {"width", layer.width},
                              {"activation", word_for(layer.activation, activation_words)}});
    if (!layer.categories.empty()) json["layers"].back()["categories"] = layer.categories;
    Json& last = json["layers"].back();
    if (layer.kind == LayerKind::slice || layer.first > 0) last["first"] = layer.first;
    for (const auto& [key, count] : {std::pair{"rows", layer.rows},
                                     {"height", layer.height},
                                     {"length", layer.length},
                                     {"heads", layer.heads},
                                     {"first_byte", layer.first_byte}}) {
      if (count > 0) last[key] = count;
    }
    if (layer.kind == LayerKind::operation) last["operation"] = word_for(layer.operation, operation_words);
    if (layer.constants[0] != 0 || layer.constants[1] != 0) last["constants"] = layer.constants;
    if (layer.frozen) last["frozen"] = true;
    if (layer.planes_last) last["planes_last"] = true;
    if (layer.reads_bytes) last["reads_bytes"] = true;
    if (layer.frames > 1) last["frames"] = layer.frames;
    if (const kernels::Window& window = layer.window; window != kernels::Window())
      last["window"] = {
          {"size", window.size}, {"stride", window.stride}, {"dilation", window.dilation}, {"padding", window.padding}};
  }
  for (const Output& output : network.outputs) json["outputs"][output.name] = output.layer;
  return json;
}

NetworkSpec network_from_json(const Json& json) {
  NetworkSpec network;
  for (const Json& layer : json.at("layers")) {
    const auto count = [&layer](const char* key) { return layer.value(key, std::size_t{0}); };
    const Json window = layer.value("window", Json());
    network.layers.push_back({from_word<LayerKind>(layer.at("kind"), layer_words), layer.at("name"), layer.at("inputs"),
                              layer.at("width"), from_word<Activation>(layer.at("activation"), activation_words), 0,
                              layer.value("categories", std::vector<std::size_t>()), count("first"), count("rows"),
                              count("height"), count("length"), layer.value("planes_last", false),
                              window.is_null() ? kernels::Window()
                                               : kernels::Window{window.at("size"), window.at("stride"),
                                                                 window.at("dilation"), window.at("padding")},
                              count("heads")});
    Layer& added = network.layers.back();
    added.frames = layer.value("frames", added.frames);
    added.reads_bytes = layer.value("reads_bytes", false);
    added.first_byte = count("first_byte");
    if (added.kind == LayerKind::operation)
      added.operation = from_word<Operation>(layer.at("operation"), operation_words);
    added.constants = layer.value("constants", Constants());
    added.frozen = layer.value("frozen", false);
  }
  for (const auto& [name, layer] : json.at("outputs").items()) network.outputs.push_back({name, layer});
  network.check();
  return network;
}

Json to_json(const EnvSpec& spaces) {
  Json fields = Json::array();
  for (const Field& field : spaces.observation) {
    fields.push_back({{"name", field.name},
                      {"type", word_for(field.type, field_words)},
                      {"low", bounds_to_json(field.low)},
                      {"high", bounds_to_json(field.high)}});
    if (!field.shape.empty()) fields.back()["shape"] = field.shape;
    for (const char* side : {"low", "high"}) {
      Json& bounds = fields.back()[side];
      if (!field.shape.empty() && std::equal(bounds.begin() + 1, bounds.end(), bounds.begin()))
        bounds = Json(bounds[0]);
    }
  }
  const ActionSpace& actions = spaces.actions;
  return {{"observation", fields},
          {"actions",
           {{"kind", word_for(actions.kind, action_words)},
            {"choices", actions.choices},
            {"low", bounds_to_json(actions.low)},
            {"high", bounds_to_json(actions.high)}}}};
}

EnvSpec spaces_from_json(const Json& json) {
  EnvSpec spaces;
  for (const Json& field : json.at("observation")) spaces.observation.push_back(field_from_json(field));
  const Json& actions = json.at("actions");
  spaces.actions = {from_word<ActionSpace::Kind>(actions.at("kind"), action_words), actions.at("choices"),
                    bounds_from_json(actions.at("low"), -INFINITY), bounds_from_json(actions.at("high"), INFINITY)};
  check_spec(spaces, "its spaces");
  return spaces;
}

}  // namespace rollick
