#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nn/network_spec.h"
#include "rollick/spaces.h"

namespace rollick {

/// A stack of hidden layers.
struct Trunk {
  std::vector<std::size_t> hidden{};
  std::size_t residual_blocks = 0;  ///< After the last hidden layer, at its width.
  Activation activation = Activation::relu;
  std::optional<LayerKind> norm{};  ///< Before each activation.

  /// Returns its last layer. `extra`, if not 0, is a layer that is added before the first activation.
  std::size_t add_to(NetworkSpec& spec, const std::string& name, std::size_t input, std::size_t extra = 0) const;
};

/// The gain of a dense layer that should start out small, such as the branch of a residual block.
inline constexpr float branch_gain = 0.1F;

/// Returns `input`, which holds an observation, or a layer after it that spreads out its discrete and byte fields.
std::size_t add_encoding(NetworkSpec& spec, std::size_t input, const std::vector<Field>& observation);

/// The same for a part of an observation, with these `category_counts`.
std::size_t add_encoding(NetworkSpec& spec, std::size_t input, const std::vector<std::size_t>& categories,
                         const std::string& name);

/// A plain row of some of the bytes that start at this column of the input.
std::size_t add_flat_bytes(NetworkSpec& spec, std::size_t column, Range bytes);

std::size_t add_slice(NetworkSpec& spec, Range columns);

}  // namespace rollick
