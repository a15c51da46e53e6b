#include "kernels/row_product.h"

#include <gtest/gtest.h>

#include "kernels/row_product_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(RowProduct);

TEST_P(RowProduct, MatchesItsScalarTwinInEachPrecision) {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const auto depth = static_cast<std::size_t>(random.below(trial % 10 == 0 ? 1200 : 70)) + 1;
    const auto width = static_cast<std::size_t>(random.below(310)) + 1;
    Matrix input = random_matrix(1, depth + 16, random);  // What follows the input must not count.
    for (float& value : input.view().row(0)) value = random.below(2) == 0 ? 0 : value;
    const Matrix floats = random_matrix(depth, width, random);
    const Matrix columns = random_matrix(2, width, random);
    std::vector<Half> halves;
    std::vector<std::int8_t> bytes;
    for (const float weight : std::span(floats[0], depth * padded(width))) {
      halves.push_back(Half::of(weight));
      bytes.push_back(static_cast<std::int8_t>(std::clamp(weight * 127, -127.0F, 127.0F)));
    }
    Matrix out(2, width);
    kernels::RowProduct product{
        {input[0], depth}, floats[0], nullptr, columns[0], static_cast<Activation>(random.below(3)), out.view().row(0)};
    if (trial % 3 == 1) product.weights = halves.data();
    if (trial % 3 == 2) {
      product.weights = bytes.data();
      product.scales = columns[1];
    }
    kernels::multiply_row(product);
    product.out = out.view().row(1);
    kernels::scalar::multiply_row(product);
    for (std::size_t j = 0; j < width; ++j) ASSERT_NEAR(out[0][j], out[1][j], trial % 3 == 2 ? 5e-3 : 5e-5) << trial;
  }
}

TEST(Half, RoundsToTheNearestWithTiesToEven) {
  for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const float low = Half{bits}.value();
    const float middle = (low + Half{static_cast<std::uint16_t>(bits + 1)}.value()) / 2;
    ASSERT_EQ(Half::of(-low).bits, bits | 0x8000);
    ASSERT_EQ(Half::of(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Half::of(middle).bits, bits + bits % 2);
  }
  EXPECT_EQ(Half{0x3C00}.value(), 1);
  EXPECT_EQ(Half{1}.value(), 0x1p-24F);
  EXPECT_EQ(Half::of(1e9F).value(), 65'504);
}

}  // namespace
}  // namespace rollick
