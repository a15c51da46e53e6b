#include "policy/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/spaces.h"
#include "core/text.h"
#include "nn/spec_json.h"
#include "policy/actor.h"

namespace rollick {
namespace {

/// How the network's outputs become an action: one head for its discrete parts, and one for its real numbers.
Json heads_of(const Policy& policy) {
  const ActionSpace& actions = policy.spaces.actions;
  const ActionMap& map = policy.action_map;
  Json heads = Json::array();
  if (!actions.choices.empty()) heads.push_back({{"kind", policy.is_greedy() ? "greedy" : "categorical"}});
  if (!actions.low.empty()) heads.push_back({{"kind", map.squash ? "squashed_gaussian" : "clipped_gaussian"}});
  if (!map.scale.empty()) heads.back().update({{"offset", map.offset}, {"scale", map.scale}});
  return heads;
}

void read_heads(const Json& heads, Policy& policy) {
  ActionMap& map = policy.action_map;
  const Json& last = heads.at(heads.size() - 1);
  if (last.contains("scale")) map = {last.at("offset"), last["scale"]};
  map.squash = last.at("kind") == "squashed_gaussian";
  const auto is_usable = [&](const std::vector<float>& numbers) {
    return numbers.size() == policy.spaces.actions.low.size() &&
           std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); });
  };
  const bool maps = !map.offset.empty() || !map.scale.empty();
  if (heads != heads_of(policy) || (maps && !(is_usable(map.offset) && is_usable(map.scale))))
    throw InputError("its heads do not fit its actions");
}

Json units_to_json(const ValueUnits& units) {
  Json json = {{"scale", units.scale}, {"offset", units.offset}};
  if (units.length > 0)
    json.update({{"length", units.length},
                 {"reward", units.reward},
                 {"last_reward", units.last_reward},
                 {"gamma", units.gamma}});
  return json;
}

ValueUnits units_from_json(const Json& json) {
  return {json.at("scale"),
          json.at("offset"),
          json.value("length", std::int64_t{0}),
          json.value("reward", 0.0),
          json.value("last_reward", 0.0),
          json.value("gamma", 1.0)};
}

Json model_to_json(const WorldModel& model) {
  const WorldModel::Shape& shape = model.shape;
  Json json = {{"seats", shape.seats},       {"outcomes", shape.outcomes}, {"latent", shape.latent},
               {"bins", shape.bins},         {"rewards", shape.rewards},   {"limit", shape.limit},
               {"discount", shape.discount}, {"search", model.search},     {"dynamics", to_json(model.dynamics.spec)}};
  if (model.encoder) json["encoder"] = to_json(model.encoder->spec);
  return json;
}

WorldModel model_from_json(const Json& json, const Policy& policy) {
  WorldModel model{.shape = {.seats = json.at("seats"),
                             .moves = choice_count(policy.spaces.actions),
                             .outcomes = json.at("outcomes"),
                             .learned_codes = json.contains("encoder"),
                             .latent = json.at("latent"),
                             .bins = json.at("bins"),
                             .rewards = json.at("rewards"),
                             .limit = json.at("limit"),
                             .discount = json.at("discount")},
                   .dynamics = {network_from_json(json.at("dynamics"))},
                   .search = json.at("search")};
  if (model.shape.learned_codes) model.encoder = {network_from_json(json.at("encoder"))};
  model.check(policy.network);
  return model;
}

/// Calls `visit(spec, parameters)`. A parameter that two networks share has one array in the file.
template <typename SomePolicy, typename Visit>
void for_each_network(SomePolicy& policy, const Visit& visit) {
  visit(policy.network, policy.parameters);
  if (!policy.model) return;
  visit(policy.model->dynamics.spec, policy.model->dynamics.parameters);
  if (policy.model->encoder) visit(policy.model->encoder->spec, policy.model->encoder->parameters);
}

Policy described_by(const Json& json) {
  if (json.contains("arrays")) {
    Policy policy{.spaces = spaces_from_json(json.at("spaces")),
                  .algorithm = json.at("algorithm"),
                  .env = json.at("env"),
                  .options = json.at("options"),
                  .steps = json.at("steps")};
    for (const Json& array : json["arrays"]) policy.arrays.push_back({array.at("name"), array.at("columns")});
    if (policy.arrays.empty()) throw InputError("it has neither a network nor arrays");
    return policy;
  }
  Policy policy{.network = network_from_json(json.at("network")),
                .spaces = spaces_from_json(json.at("spaces")),
                .algorithm = json.at("algorithm"),
                .env = json.at("env"),
                .options = json.at("options"),
                .steps = json.at("steps"),
                .masked = json.value("masked", false),
                .layout = json.contains("layout") ? to_text(json["layout"]) : "",
                .precision = precision_named(json.value("precision", "fp32")),
                .role = json.value("role", ""),
                .agents = json.value("agents", std::vector<std::string>())};
  bool fits = policy.network.observed_width() == observation_size(policy.spaces.observation);
  const ActionSpace& actions = policy.spaces.actions;
  for (const std::string& output : Actor::outputs_for(actions)) {
    const bool logits = output == "policy" && !actions.choices.empty();
    fits = fits && policy.network.layers[policy.network.output(output)].width ==
                       (logits ? choice_count(actions) : actions.low.size());
  }
  const std::vector<std::size_t> categories = category_counts(policy.spaces.observation);
  for (const Layer& layer : policy.network.layers) {
    if (layer.categories.empty()) continue;
    const std::size_t first =
        layer.inputs.empty() || layer.inputs[0] == 0 ? 0 : policy.network.layers[layer.inputs[0]].first;
    fits = fits && first + layer.categories.size() <= categories.size() &&
           std::equal(layer.categories.begin(), layer.categories.end(), &categories[first]);
  }
  const std::vector<std::size_t> recurrent = policy.network.recurrent_layers();
  fits = fits && policy.network.output_layers(policy.network.state_outputs()) == recurrent &&
         (recurrent.empty() || (policy.network.item_tokens() == 0 && !json.contains("model")));
  if (policy.network.item_tokens() > 0)
    fits = fits && policy.spaces.actions == ActionSpace::discrete(1) &&
           policy.network.extents()[policy.network.output("policy")].kind == Extent::Kind::items;
  if (!fits) throw InputError("its network does not fit its spaces");
  if (policy.network.is_table() && policy.precision != Precision::fp32) throw InputError("a table is always fp32");
  if (json.contains("heads")) read_heads(json["heads"], policy);
  if (json.contains("value")) policy.value_units = units_from_json(json["value"]);
  if (json.contains("model")) policy.model = model_from_json(json["model"], policy);
  return policy;
}

void put_parameter(Archive& archive, const Parameter& parameter, std::span<const float> values, Precision precision) {
  const auto shape =
      parameter.is_bias ? std::vector{parameter.columns} : std::vector{parameter.rows, parameter.columns};
  if (precision == Precision::fp32 || !is_narrowed(parameter)) return archive.refer_to(parameter.name, values, shape);
  if (precision == Precision::fp16) return archive.put(parameter.name, halves_of(values), shape);
  const Quantized quantized = Quantized::of(values, parameter.columns);
  archive.put(parameter.name, quantized.values, shape);
  archive.put(parameter.name + ".scale", quantized.scales);
}

/// Allocates only as much memory as the file really holds, whatever size the file's description claims.
template <typename Stored>
std::vector<Stored> stored_values(const Archive& archive, const Parameter& parameter) {
  const std::size_t count = archive.bytes(parameter.name).size() / sizeof(Stored);
  if (count % parameter.columns != 0 || count / parameter.columns != parameter.rows)
    archive.reject(fmt::format("{} has the wrong size", in_quotes(parameter.name)));
  std::vector<Stored> values(count);
  archive.get(parameter.name, values);
  return values;
}

std::vector<float> get_parameter(const Archive& archive, const Parameter& parameter, Precision precision) {
  if (precision == Precision::fp32 || !is_narrowed(parameter)) return stored_values<float>(archive, parameter);
  if (precision == Precision::fp16) return widened(stored_values<Half>(archive, parameter));
  Quantized quantized{stored_values<std::int8_t>(archive, parameter), std::vector<float>(parameter.columns)};
  archive.get(parameter.name + ".scale", quantized.scales);
  return quantized.widened();
}

/// The archive refers to the policy's memory.
Archive archive_of(const Policy& policy) {
  Archive archive;
  Json json = {{"algorithm", policy.algorithm},
               {"env", policy.env},
               {"steps", policy.steps},
               {"options", policy.options},
               {"spaces", to_json(policy.spaces)}};
  if (policy.arrays.empty()) json.update({{"heads", heads_of(policy)}, {"network", to_json(policy.network)}});
  for (const auto& [name, columns, values] : policy.arrays) {
    json["arrays"].push_back({{"name", name}, {"columns", columns}});
    archive.refer_to(name, values, {values.size() / columns, columns});
  }
  if (!policy.role.empty()) json.update({{"role", policy.role}, {"agents", policy.agents}});
  if (policy.masked) json["masked"] = true;
  if (policy.precision != Precision::fp32) json["precision"] = name_of(policy.precision);
  if (!policy.layout.empty()) json["layout"] = parse_json(policy.layout);
  if (policy.value_units) json["value"] = units_to_json(*policy.value_units);
  if (policy.model) json["model"] = model_to_json(*policy.model);
  archive.put_text("policy", to_text(json));
  for_each_network(policy, [&](const NetworkSpec& network, auto& parameters) {
    for (const Parameter& parameter : network.parameters()) {
      put_parameter(archive, parameter, std::span(parameters).subspan(parameter.offset, parameter.range().count),
                    policy.precision);
    }
  });
  put_normalizer(archive, policy.normalizer);
  if (!policy.env_data.empty()) archive.refer_to("env.data", policy.env_data);
  for (std::size_t i = 0; i < policy.other_roles.size(); ++i)
    archive.put(fmt::format("role.{}", i + 1), serialize(policy.other_roles[i]));
  return archive;
}

Policy first_role_in(const Archive& archive) {
  const std::string& description = archive.text("policy");
  Policy policy;
  try {
    policy = described_by(parse_json(description));
  } catch (const std::exception& error) {
    archive.reject(on_one_line(error.what()));
  }
  const auto require_finite = [&archive](const std::string& name, const std::vector<float>& values) {
    if (!std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); }))
      archive.reject(fmt::format("{} holds a number that is not finite", in_quotes(name)));
  };
  for (auto& [name, columns, values] : policy.arrays) {
    values.resize(archive.bytes(name).size() / sizeof(float));
    if (columns == 0 || values.size() % columns != 0)
      archive.reject(fmt::format("{} has the wrong size", in_quotes(name)));
    archive.get(name, values);
    require_finite(name, values);
  }
  for_each_network(policy, [&](const NetworkSpec& network, auto& parameters) {
    for (const Parameter& parameter : network.parameters()) {
      std::vector<float> values = get_parameter(archive, parameter, policy.precision);
      require_finite(parameter.name, values);
      if (parameters.empty()) {  // A large table leaves no room for a copy.
        parameters = std::move(values);
      } else {
        parameters.insert(parameters.end(), values.begin(), values.end());
      }
    }
  });
  policy.normalizer = get_normalizer(archive, policy.spaces.observation);
  if (archive.has("env.data")) policy.env_data = archive.bytes("env.data");
  return policy;
}

Policy policy_in(const Archive& archive, const std::string& source) {
  Policy policy = first_role_in(archive);
  for (std::string name = "role.1"; archive.has(name); name = fmt::format("role.{}", policy.other_roles.size() + 1))
    policy.other_roles.push_back(first_role_in(Archive::parse(archive.bytes(name), policy_format, source)));
  return policy;
}

}  // namespace

std::vector<const Policy*> Policy::roles() const {
  std::vector<const Policy*> all{this};
  for (const Policy& other : other_roles) all.push_back(&other);
  return all;
}

Policy Policy::without_other_roles() const {
  Policy alone = *this;
  alone.other_roles.clear();
  return alone;
}

void Policy::require_one_role(const std::string& source) const {
  if (other_roles.empty()) return;
  std::vector<std::string> names;
  for (const Policy* each : roles()) names.push_back(each->role);
  throw InputError(
      fmt::format("{} has a policy for each of the roles {}; take one from the run's folder roles/, or from "
                  "Policy.for_agent in Python",
                  source, joined(names, ", ")));
}

void Policy::require_network(const std::string& source) const {
  if (!arrays.empty())
    throw InputError(fmt::format("{} is a model of {}, which gives scores and takes no actions", source, algorithm));
}

void Policy::require_probabilities() const {
  if (is_greedy()) throw InputError(no_probabilities);
}

void Policy::check_fits(const EnvSpec& env_spec, const std::string& env_layout, const std::string& env_name,
                        const std::string& source) const {
  const auto same_shape = [](const Field& a, const Field& b) {
    return a.shape == b.shape ||
           (a.type != Field::Type::byte && b.type != Field::Type::byte && (a.shape.empty() || b.shape.empty()));
  };
  const auto same_field = [&](const Field& a, const Field& b) {
    return a.name == b.name && a.type == b.type && a.low.size() == b.low.size() && same_shape(a, b) &&
           (a.type == Field::Type::real || a.high == b.high);
  };
  const std::vector<Field>& fields = env_spec.observation;
  // A plain array, as Gymnasium and plug-ins give, does not name its numbers.
  const auto unnamed = [](const std::vector<Field>& all) { return all.size() == 1 && all[0].name == "observation"; };
  const bool same =
      unnamed(fields) || unnamed(spaces.observation)
          ? category_counts(fields) == category_counts(spaces.observation) &&
                same_shape(fields[0], spaces.observation[0]) &&
                ObservationColumns(fields).bytes == ObservationColumns(spaces.observation).bytes
          : std::equal(fields.begin(), fields.end(), spaces.observation.begin(), spaces.observation.end(), same_field);
  if (!same) {
    throw InputError(fmt::format("{} observes ({}), but {} gives ({})", source, describe(spaces.observation), env_name,
                                 describe(fields)));
  }
  if (spaces.actions != env_spec.actions) {
    throw InputError(fmt::format("{} acts in {}, but {} takes {}", source, describe(spaces.actions), env_name,
                                 describe(env_spec.actions)));
  }
  const auto shown = [](const std::string& text) -> std::string {
    if (text.empty()) return "plain arrays";
    Json json = parse_json(text);
    if (json.is_object()) json.erase("mask_order");  // Each env's masks are read in that env's own order.
    return to_text(json);
  };
  if (shown(layout) != shown(env_layout)) {
    throw InputError(fmt::format("{} has the keys, shapes and starts {}, but {} has {}", source, shown(layout),
                                 env_name, shown(env_layout)));
  }
}

void check_same_network(const Policy& policy, const NetworkSpec& network, bool normalized, const std::string& source) {
  if (policy.network.same_graph(network) && policy.normalizer.enabled() == normalized) return;
  throw InputError(fmt::format(
      "{} has another network than the network.* options describe; leave them out to take its own", source));
}

void put_normalizer(Archive& archive, const Normalizer& normalizer, const std::string& prefix) {
  if (!normalizer.enabled()) return;
  std::vector<double> rows;
  for (const Moments& moments : normalizer.moments())
    rows.insert(rows.end(), {moments.count, moments.mean, moments.squares});
  archive.put(prefix + "normalizer.moments", rows, {normalizer.moments().size(), 3});
  archive.put_value(prefix + "normalizer.clip", normalizer.clip());
}

Normalizer get_normalizer(const Archive& archive, const std::vector<Field>& observation, const std::string& prefix) {
  const std::size_t size = ObservationColumns(observation).numbers;
  if (!archive.has(prefix + "normalizer.moments")) return {};
  std::vector<double> rows(3 * size);
  archive.get(prefix + "normalizer.moments", rows);
  std::vector<Moments> moments(size);
  for (std::size_t i = 0; i < size; ++i) moments[i] = {rows[3 * i], rows[3 * i + 1], rows[3 * i + 2]};
  const auto clip = archive.value<float>(prefix + "normalizer.clip");
  const auto possible = [](const Moments& one) {
    return one.count >= 0 && one.squares >= 0 && std::isfinite(one.mean);
  };
  if (!(clip > 0 && std::all_of(moments.begin(), moments.end(), possible))) {
    archive.reject("its normalizer holds an impossible number");
  }
  Normalizer normalizer(std::move(moments), clip);
  normalizer.skip_discrete(category_counts(observation));
  return normalizer;
}

Policy rounded(Policy policy, Precision precision) {
  if (policy.network.is_table() && precision != Precision::fp32)
    throw InputError("a table has no products to speed up, and rounding would tie its values, so it stays fp32");
  policy.precision = precision;
  for_each_network(policy,
                   [&](const NetworkSpec& spec, auto& parameters) { round_weights(spec, parameters, precision); });
  return policy;
}

std::string serialize(const Policy& policy) { return archive_of(policy).serialize(policy_format); }

void write_policy(const Path& path, const Policy& policy) { archive_of(policy).write(path, policy_format); }

Policy read_policy(const Path& path) { return policy_in(Archive::read(path, policy_format), path.string()); }

Policy parse_policy(std::string_view bytes, const std::string& source) {
  return policy_in(Archive::parse(bytes, policy_format, source), source);
}

}  // namespace rollick
