#pragma once

// Weights in fewer bits. In memory they stay floats, which hold the rounded values exactly.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/half.h"
#include "nn/network_spec.h"

namespace rollick {

enum class Precision { fp32, fp16, int8 };

const std::vector<std::string>& precision_names();
inline const std::string& name_of(Precision precision) {
  return precision_names()[static_cast<std::size_t>(precision)];
}

/// Throws InputError.
Precision precision_named(const std::string& name);

/// A matrix of fewer rows would save little and lose most, since it usually reads raw
/// numbers of unlike sizes. Stored files depend on this rule.
inline constexpr std::size_t least_narrowed_rows = 16;
inline bool is_narrowed(const Parameter& parameter) { return parameter.rows >= least_narrowed_rows; }

/// weight = value * the scale of its column.
struct Quantized {
  std::vector<std::int8_t> values;
  std::vector<float> scales;

  /// Symmetric, from -127 to 127. Quantising `widened` gives the same again.
  static Quantized of(std::span<const float> weights, std::size_t columns);
  std::vector<float> widened() const;
};

std::vector<Half> halves_of(std::span<const float> weights);
std::vector<float> widened(std::span<const Half> halves);

/// Rounds each parameter that `is_narrowed`. Throws InputError for a weight that fp16 cannot hold.
void round_weights(const NetworkSpec& spec, std::span<float> parameters, Precision precision);

}  // namespace rollick
