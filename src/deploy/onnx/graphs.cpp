#include "deploy/onnx/graphs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "core/bytes.h"
#include "core/spaces.h"
#include "deploy/frozen.h"
#include "deploy/onnx/layers.h"
#include "nn/spec_json.h"
#include "policy/actor.h"
#include "policy/offsets.h"

namespace rollick::onnx {
namespace {

constexpr float no_bound = std::numeric_limits<float>::max();
constexpr std::int64_t across = 1;

Value clamped(Writer& out, const Value& value, std::vector<float> low, std::vector<float> high) {
  for (float& bound : low) bound = std::max(bound, -no_bound);
  for (float& bound : high) bound = std::min(bound, no_bound);
  return out.node("Min", {out.node("Max", {value, out.floats(low)}), out.floats(high)});
}

Value normalized(Writer& out, const Policy& policy, const Value& raw) {
  const Normalizer& normalizer = policy.normalizer;
  if (!normalizer.enabled()) return raw;
  const std::vector<std::size_t> categories = category_counts(policy.spaces.observation);
  std::vector<float> means;
  std::vector<float> scales;
  std::vector<float> low;
  std::vector<float> high;
  for (std::size_t i = 0; i < categories.size(); ++i) {
    const bool real = categories[i] == 0;
    means.push_back(real ? normalizer.mean(i) : 0);
    scales.push_back(real ? normalizer.scale(i) : 1);
    high.push_back(real ? normalizer.clip() : no_bound);
    low.push_back(-high.back());
  }
  return clamped(out, out.node("Mul", {out.node("Sub", {raw, out.floats(means)}), out.floats(scales)}), low, high);
}

/// Declares an input for each byte field, in its own shape, and joins them in a row.
Value byte_inputs(Writer& out, const std::vector<Field>& fields) {
  std::vector<Value> parts;
  for (const Field& field : fields) {
    if (field.type != Field::Type::byte) continue;
    const Value given = out.input(fields.size() == 1 ? "observation" : "observation." + field.name, uint8,
                                  Ints(field.shape.begin(), field.shape.end()));
    parts.push_back(out.reshape(given, {dim(field_size(field))}));
  }
  if (parts.size() > 1) return out.node("Concat", parts, {{"axis", across}});
  return parts.empty() ? Value() : parts[0];
}

Value real_action(Writer& out, const Policy& policy, const Value& means) {
  const ActionMap& map = policy.action_map;
  const Value unit = map.squash ? out.node("Tanh", {means}) : means;
  const Value mapped = map.scale.empty()
                           ? unit
                           : out.node("Add", {out.node("Mul", {unit, out.floats(map.scale)}), out.floats(map.offset)});
  return clamped(out, mapped, policy.spaces.actions.low, policy.spaces.actions.high);
}

Value discrete_action(Writer& out, const ActionSpace& space, const Value& logits) {
  const bool several = space.kind != ActionSpace::Kind::discrete;
  std::vector<Value> parts;
  Range part;
  for (const int choices : space.choices) {
    part = {part.end(), static_cast<std::size_t>(choices)};
    parts.push_back(out.node("ArgMax", {several ? out.columns(logits, part.first, part.count) : logits},
                             {{"axis", across}, {"keepdims", std::int64_t{several ? 1 : 0}}}));
  }
  return several ? out.node("Concat", parts, {{"axis", across}}) : parts[0];
}

/// The action is integers if all its parts are discrete, and otherwise floats.
void add_action(Writer& out, const Policy& policy, const Offsets& offsets, const Value& logits, const Value& means) {
  const ActionSpace& space = policy.spaces.actions;
  const Ints shape = space.kind == ActionSpace::Kind::discrete ? Ints{} : Ints{dim(action_size(space))};
  if (space.low.empty()) {
    Value action = discrete_action(out, space, logits);
    if (!offsets.action.empty())
      action = out.node("Add", {action, out.ints(Ints(offsets.action.begin(), offsets.action.end()))});
    return out.output("action", action, int64, shape);
  }
  Value action = real_action(out, policy, means);
  if (!space.choices.empty())
    action = out.node("Concat", {out.cast(discrete_action(out, space, logits), float32), action}, {{"axis", across}});
  if (!offsets.whole.empty())
    action =
        out.node("Where", {out.constant(boolean, shape, bytes_of(offsets.whole)), out.node("Round", {action}), action});
  if (!offsets.action.empty()) action = out.node("Add", {action, out.floats(offsets.action)});
  out.output("action", action, float32, shape);
}

std::map<std::string, std::string> metadata_of(const Policy& policy, const Offsets& offsets = {}) {
  std::map<std::string, std::string> all{
      {"algorithm", policy.algorithm}, {"env", policy.env}, {"precision", name_of(policy.precision)}};
  all["spaces"] = to_text(to_json(policy.spaces));
  if (!policy.layout.empty()) all["layout"] = policy.layout;
  std::vector<int> choices = policy.spaces.actions.choices;  // In the order of the mask.
  for (std::size_t i = 0; i < offsets.mask_parts.size(); ++i)
    choices[i] = policy.spaces.actions.choices[offsets.mask_parts[i]];
  all["choices"] = fmt::format("[{}]", fmt::join(choices, ","));
  return all;
}

/// The dynamics' inputs along some random events from each visited state.
Matrix imagined_inputs(const Policy& policy, const WorldModel& model, const CalibrationSet& samples) {
  constexpr std::size_t depth = 4;
  const WorldModel::Shape& shape = model.shape;
  const std::size_t rows = samples.inputs.rows();
  Matrix inputs(depth * rows, shape.step_width());
  const auto latents = [&](std::size_t step) { return inputs.view().row_range({step * rows, rows}); };
  policy.inference({"latent"})->run_by_row(samples.inputs, latents(0).left(shape.latent));
  const std::unique_ptr<Inference> dynamics = policy.inference({"latent"}, &model.dynamics);
  Random random;
  for (std::size_t step = 0; step < depth; ++step) {
    for (std::size_t row = 0; row < rows; ++row) {
      const bool is_chance = shape.outcomes > 0 && random.below(2) == 0;
      const auto drawn =
          static_cast<std::size_t>(random.below(static_cast<int>(is_chance ? shape.outcomes : shape.moves)));
      float* event = latents(step)[row] + shape.latent;
      event[0] = static_cast<float>(is_chance ? shape.event_of_outcome(drawn) : drawn);
      if (is_chance && shape.learned_codes) event[1 + drawn] = 1;
    }
    if (step + 1 < depth) dynamics->run_by_row(latents(step), latents(step + 1).left(shape.latent));
  }
  return inputs;
}

}  // namespace

void check_exportable(const Policy& policy, const std::string& source) {
  if (policy.network.item_tokens() == 0) return;
  throw InputError(fmt::format(
      "{} chooses among actions that its env lists at each step, so it has no graph from an observation to an action",
      source));
}

Network acting_network(const Policy& policy) {
  std::vector<std::string> outputs = policy.network.state_outputs();
  outputs.insert(outputs.begin(), "policy");
  if (policy.spaces.actions.kind == ActionSpace::Kind::mixed) outputs.emplace_back("mean");
  if (policy.model || policy.algorithm == "alphazero") outputs.emplace_back("value");
  if (policy.model) outputs.emplace_back("latent");
  return frozen(policy.network, policy.parameters, outputs, policy.precision);
}

std::string acting_graph(const Policy& policy, const std::string& source, const ActivationSteps& steps) {
  check_exportable(policy, source);
  const Network network = acting_network(policy);
  const NetworkSpec& spec = network.spec;
  const Offsets offsets(policy, source);
  const ActionSpace& space = policy.spaces.actions;
  const bool is_box = space.kind == ActionSpace::Kind::box;
  Writer out;
  const ObservationColumns columns(policy.spaces.observation);
  Value input = columns.numbers > 0 ? out.input("observation", float32, {dim(columns.numbers)}) : "";
  const Value bytes = byte_inputs(out, policy.spaces.observation);
  Value mask = policy.masked && !is_box ? out.input("mask", boolean, {dim(choice_count(space))}) : "";
  if (const std::vector<std::size_t>& places = offsets.mask_places; !mask.empty() && !places.empty())
    mask = out.node("Gather", {mask, out.ints(Ints(places.begin(), places.end()))}, {{"axis", across}});
  if (!offsets.observation.empty()) input = out.node("Sub", {input, out.floats(offsets.observation)});
  input = normalized(out, policy, input);
  if (spec.state_size() > 0) {
    const Value state = out.input("state", float32, {dim(spec.state_size())});
    input = input.empty() ? state : out.node("Concat", {input, state}, {{"axis", across}});
  }

  const std::vector<Value> values =
      add_network(out, network, {input, bytes, columns.count() - columns.numbers}, policy.precision, steps);
  add_action(out, policy, offsets,
             mask.empty() ? values[0] : out.node("Where", {mask, values[0], out.scalar(-no_bound)}),
             is_box ? values[0] : values.back());
  const std::span states = std::span(values).subspan(1, spec.recurrent_layers().size());
  if (!states.empty())
    out.output("next_state", out.node("Concat", {states.begin(), states.end()}, {{"axis", across}}), float32,
               {dim(spec.state_size())});
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i == 0 || i > states.size())
      out.output(spec.outputs[i].name, values[i], float32, {dim(spec.layers[spec.outputs[i].layer].width)});
  }
  return out.finish(metadata_of(policy, offsets));
}

std::string dynamics_graph(const Policy& policy, const WorldModel& model, const CalibrationSet& samples) {
  const WorldModel::Shape& shape = model.shape;
  std::vector<std::string> names;
  for (const auto& [name, width] : shape.outputs()) names.push_back(name);
  const Network network = frozen(model.dynamics.spec, model.dynamics.parameters, names, policy.precision);
  Writer out;
  std::vector<Value> parts{out.input("latent", float32, {dim(shape.latent)}),
                           out.unsqueeze(out.cast(out.input("event", int64, {}), float32), across)};
  if (shape.learned_codes) parts.push_back(out.input("code", float32, {dim(shape.outcomes)}));
  const std::vector<Value> values =
      add_network(out, network, {out.node("Concat", parts, {{"axis", across}})}, policy.precision,
                  policy.precision == Precision::int8 ? calibrate(network, imagined_inputs(policy, model, samples))
                                                      : ActivationSteps());
  for (std::size_t i = 0; i < values.size(); ++i)
    out.output(i == 0 ? "next_latent" : names[i], values[i], float32, {dim(shape.outputs()[i].second)});
  return out.finish(metadata_of(policy));
}

}  // namespace rollick::onnx
