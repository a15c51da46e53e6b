#include <gtest/gtest.h>

#include <cmath>

#include "kernels/messages_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Messages);

TEST_P(Messages, EachKernelMatchesItsTwinWhereRowsRepeat) {
  Random random(1);
  constexpr std::size_t pairs = 23;
  for (const std::size_t width : {16U, 48U}) {
    std::array<std::vector<std::uint32_t>, 3> rows;
    for (std::size_t i = 0; i < 3 * pairs; ++i) rows[i % 3].push_back(static_cast<std::uint32_t>(random.below(5)));
    const Matrix first = random_matrix(5, width, random);
    const Matrix second = random_matrix(5, width, random);
    const Selection<const float> a{first, rows[0]};
    const Selection<const float> b{second, rows[1]};
    Matrix dots(1, pairs);
    dot_rows(a, b, dots[0]);
    for (std::size_t i = 0; i < pairs; ++i) ASSERT_NEAR(dots[0][i], scalar::dot_row(a, b, i), 1e-4);

    Matrix sums = random_matrix(5, width, random);
    Matrix expected = sums;
    add_rows(a, dots[0], {sums, rows[2]});
    add_row_products(a, b, {sums, rows[2]});
    scalar::add_rows(a, dots[0], {expected, rows[2]});
    scalar::add_row_products(a, b, {expected, rows[2]});
    EXPECT_TRUE(all_close(sums, expected, 1e-4));

    Matrix powers = dots;
    exponentiate({powers[0], pairs});
    for (std::size_t i = 0; i < pairs; ++i) ASSERT_NEAR(powers[0][i] / std::exp(dots[0][i]), 1, 1e-5);
  }
}

}  // namespace
}  // namespace rollick::kernels
