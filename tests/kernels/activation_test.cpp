#include "kernels/activation.h"

#include <gtest/gtest.h>

#include "kernels/activation_scalar.h"
#include "nn/network_spec.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(UnfusedActivations);

TEST_P(UnfusedActivations, AndTheirDerivativesAgreeWithTheirTwins) {
  constexpr std::size_t count = 1001;
  Matrix inputs(1, count);
  for (std::size_t i = 0; i < count; ++i) inputs[0][i] = std::sinh(static_cast<float>(i) / 80 - 6.251F) / 2;
  for (std::size_t kind = 0; kind < activation_words.size(); ++kind) {
    const auto activation = static_cast<Activation>(kind);
    if (is_fused(activation)) continue;
    Matrix values(1, count);
    Matrix gradient(1, count);
    std::fill_n(gradient[0], count, 2.0F);
    activate_unfused(activation, 0.3F, inputs, values);
    multiply_by_unfused_derivative(activation, 0.3F, inputs, gradient);
    for (std::size_t i = 0; i < count; ++i) {
      const double x = inputs[0][i];
      ASSERT_NEAR(values[0][i], scalar::unfused(activation, 0.3, x), 5e-7 * (1 + std::abs(x)))
          << activation_words[kind] << " at " << x;
      ASSERT_NEAR(gradient[0][i], 2 * scalar::unfused_derivative(activation, 0.3, x), 3e-5)
          << activation_words[kind] << " at " << x;
    }
    EXPECT_EQ(values[0][count], 0) << activation_words[kind];
  }
}

}  // namespace
}  // namespace rollick::kernels
