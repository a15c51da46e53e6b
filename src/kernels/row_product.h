#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "core/half.h"
#include "kernels/activation.h"

namespace rollick::kernels {

/// out = activation(bias + scales * (input times weights)), for one row. Reading the weights is all the cost, so they
/// may be narrow, and those under a zero of the input are not read.
struct RowProduct {
  std::span<const float> input;                                         ///< It needs a Matrix's slack.
  std::variant<const float*, const Half*, const std::int8_t*> weights;  ///< [inputs, outputs], padded with zeros.
  const float* scales;                                                  ///< [outputs], padded; or null for ones.
  const float* bias;                                                    ///< [outputs], padded.
  Activation activation;
  std::span<float> out;  ///< Padded.
};

void multiply_row(const RowProduct& product);

}  // namespace rollick::kernels
