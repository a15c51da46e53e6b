#include "policy/inference_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/spaces.h"
#include "deploy/frozen.h"
#include "kernels/targets.h"
#include "nn/native/inference.h"
#include "nn/native/native.h"
#include "policy/actor.h"

namespace rollick {
namespace {

bool all_finite(std::span<const float> values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

/// `legal` may be empty.
std::size_t likeliest(std::span<const float> logits, std::span<const std::uint8_t> legal) {
  std::size_t best = 0;
  float largest = -INFINITY;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    if (logits[i] <= largest || (!legal.empty() && legal[i] == 0)) continue;
    largest = logits[i];
    best = i;
  }
  return best;
}

}  // namespace

ServedPolicy::ServedPolicy(const Policy& policy, const std::string& source)
    : spaces(policy.spaces),
      layout(policy.layout),
      observed(observation_size(spaces.observation)),
      acted(action_size(spaces.actions)),
      choices(choice_count(spaces.actions)),
      state_size(policy.network.state_size()),
      masked(policy.masked && choices > 0),
      offsets(policy, source),
      check(spaces.observation),
      normalizer(policy.normalizer),
      outputs(policy.network.state_outputs()) {
  if (policy.network.item_tokens() > 0)
    throw InputError(fmt::format(
        "{} chooses among actions that its env lists at each step, so it cannot act on an observation alone", source));
  outputs.insert(outputs.begin(), "policy");
  if (policy.network.is_table()) {
    table = {policy.network, policy.parameters};
    return;
  }
  const Network network = frozen(policy.network, policy.parameters, outputs, policy.precision);
  const auto packed = std::make_shared<native::Weights>(network.spec, network.parameters);
  packed->keep_narrow(policy.precision);
  weights = packed;
}

void ServedPolicy::check_sizes(const ActCall& call) const {
  const auto require = [](const char* what, std::size_t given, std::size_t wanted) {
    if (given != wanted)
      throw InputError(fmt::format("the policy takes {} of size {}, but got one of size {}", what, wanted, given));
  };
  require("an observation", call.observation.size(), observed);
  require("an action", call.action.size(), acted);
  require("a state", call.state.size(), state_size);
  if (masked && call.mask.empty()) throw InputError("the policy was trained with action masks, so it needs one to act");
  if (!call.mask.empty()) require("a mask", call.mask.size(), choices);
}

InferenceSession::InferenceSession(const ServedPolicy& policy, std::size_t rows)
    : policy_(policy),
      inference_(policy.weights ? std::make_unique<native::TiledInference>(
                                      policy.weights, policy.outputs,
                                      rows == 1 ? native::Tile::Use::one_row : native::Tile::Use::batches)
                                : native::make_inference(policy.table.spec, policy.table.parameters, policy.outputs)),
      raw_(1, policy.observed),
      normalized_(1, policy.observed),
      inputs_(rows, policy.observed + (policy.state_size > 0 ? policy.state_size + 1 : 0)),
      outputs_(rows, policy_width(policy.spaces.actions) + policy.state_size) {
  warm_up();
}

void InferenceSession::warm_up() {
  const std::vector<std::size_t> categories = category_counts(policy_.spaces.observation);
  for (std::size_t row = 0; row < inputs_.rows(); ++row) {
    for (std::size_t i = 0; i < categories.size(); ++i) inputs_[row][i] = categories[i] > 0 ? 0 : 0.5F;
  }
  run(inputs_.rows());
}

void InferenceSession::put(std::size_t row, const ActCall& call) {
  const std::span raw = raw_.view().row(0);
  std::ranges::copy(call.observation, raw.begin());
  for (std::size_t i = 0; i < policy_.offsets.observation.size(); ++i) raw[i] -= policy_.offsets.observation[i];
  if (!policy_.check.holds(raw)) throw InputError("the policy got " + policy_.check.fault(raw));
  if (!all_finite(call.state))
    throw InputError("the policy got a state that is not finite; an episode starts from zeros");
  std::span mask = call.mask;
  for (std::size_t part = 0; !mask.empty(); ++part) {
    const std::span flags = mask.first(static_cast<std::size_t>(policy_.spaces.actions.choices[part]));
    if (std::all_of(flags.begin(), flags.end(), [](std::uint8_t flag) { return flag == 0; }))
      throw InputError("the policy got a mask with no legal action" +
                       (policy_.acted > 1 ? fmt::format(" for part {}", part) : ""));
    mask = mask.subspan(flags.size());
  }
  std::ranges::copy(call.state, std::copy_n(policy_.normalizer.apply(raw_, normalized_)[0], raw.size(), inputs_[row]));
}

void InferenceSession::run(std::size_t rows) {
  const kernels::FlushDenormals flush;
  inference_->run_by_row(inputs_.view().top(rows), outputs_.view().top(rows));
}

void InferenceSession::take(std::size_t row, const ActCall& call) const {
  const std::span outputs = outputs_.view().row(row);
  if (!all_finite(outputs))
    throw Error("the network gave a number that is not finite; is the observation far out of range?");
  const ActionSpace& space = policy_.spaces.actions;
  const Offsets& offsets = policy_.offsets;
  Range part;
  for (std::size_t i = 0; i < call.action.size(); ++i) {
    if (space.kind == ActionSpace::Kind::box) {
      call.action[i] = std::clamp(outputs[i], space.low[i], space.high[i]);
      if (!offsets.whole.empty() && offsets.whole[i] != 0) call.action[i] = std::nearbyint(call.action[i]);
    } else {
      part = {part.end(), static_cast<std::size_t>(space.choices[i])};
      call.action[i] = static_cast<float>(likeliest(outputs.subspan(part.first, part.count),
                                                    call.mask.empty() ? call.mask : call.mask.subspan(part.first)));
    }
    if (!offsets.action.empty()) call.action[i] += offsets.action[i];
  }
  std::ranges::copy(outputs.last(call.state.size()), call.state.begin());
}

std::size_t InferenceSession::bytes() const {
  double floats = static_cast<double>(3 * padded(inputs_.columns()) + padded(outputs_.columns()));
  if (const auto& weights = policy_.weights)
    floats += native::tile_floats(weights->spec(), false) /
              static_cast<double>(native::tile_rows_for(weights->spec(), false));
  return static_cast<std::size_t>(floats) * sizeof(float) * inputs_.rows();
}

}  // namespace rollick
