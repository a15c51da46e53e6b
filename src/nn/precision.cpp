#include "nn/precision.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// The scale has 16 significant bits, so that its product with any value is exact.
float scale_for(float largest) {
  if (largest < 1e-30F) return 1;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(largest / 127) & ~0xFFU);
}

}  // namespace

const std::vector<std::string>& precision_names() {
  static const std::vector<std::string> names{"fp32", "fp16", "int8"};
  return names;
}

Precision precision_named(const std::string& name) {
  const std::vector<std::string>& names = precision_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    throw InputError(fmt::format("unknown precision {}; expected fp32, fp16 or int8", in_quotes(name)));
  return static_cast<Precision>(found - names.begin());
}

Quantized Quantized::of(std::span<const float> weights, std::size_t columns) {
  Quantized all{std::vector<std::int8_t>(weights.size()), std::vector<float>(columns)};
  for (std::size_t i = 0; i < weights.size(); ++i)
    all.scales[i % columns] = std::max(all.scales[i % columns], std::abs(weights[i]));
  for (float& scale : all.scales) scale = scale_for(scale);
  for (std::size_t i = 0; i < weights.size(); ++i)
    all.values[i] = static_cast<std::int8_t>(std::lrint(weights[i] / all.scales[i % columns]));
  return all;
}

std::vector<float> Quantized::widened() const {
  std::vector<float> weights(values.size());
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = static_cast<float>(values[i]) * scales[i % scales.size()];
  return weights;
}

std::vector<Half> halves_of(std::span<const float> weights) {
  std::vector<Half> halves(weights.size());
  std::transform(weights.begin(), weights.end(), halves.begin(), Half::of);
  return halves;
}

std::vector<float> widened(std::span<const Half> halves) {
  std::vector<float> weights(halves.size());
  std::transform(halves.begin(), halves.end(), weights.begin(), [](Half half) { return half.value(); });
  return weights;
}

void round_weights(const NetworkSpec& spec, std::span<float> parameters, Precision precision) {
  for (const Parameter& parameter : spec.parameters()) {
    if (precision == Precision::fp32 || !is_narrowed(parameter)) continue;
    const std::span weights = parameters.subspan(parameter.offset, parameter.range().count);
    const auto too_large = [](float weight) { return std::abs(weight) > Half::largest; };
    if (precision == Precision::fp16 && std::any_of(weights.begin(), weights.end(), too_large))
      throw InputError(fmt::format("{} has a weight beyond 65,504, which fp16 cannot hold", in_quotes(parameter.name)));
    std::ranges::copy(precision == Precision::fp16 ? widened(halves_of(weights))
                                                   : Quantized::of(weights, parameter.columns).widened(),
                      weights.begin());
  }
}

}  // namespace rollick
