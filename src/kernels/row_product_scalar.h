#pragma once

#include "core/matrix.h"
#include "kernels/elementwise_scalar.h"
#include "kernels/row_product.h"

namespace rollick::kernels::scalar {

inline double widened(double weight) { return weight; }
inline double widened(Half weight) { return weight.value(); }

inline void multiply_row(const RowProduct& p) {
  for (std::size_t j = 0; j < p.out.size(); ++j) {
    double sum = 0;
    for (std::size_t k = 0; k < p.input.size(); ++k)
      sum += p.input[k] * std::visit([&](auto* all) { return widened(all[k * padded(p.out.size()) + j]); }, p.weights);
    p.out[j] = activated(p.activation, static_cast<float>(p.bias[j] + sum * (p.scales != nullptr ? p.scales[j] : 1)));
  }
}

}  // namespace rollick::kernels::scalar
