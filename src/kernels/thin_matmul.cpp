#include "kernels/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/thin_matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

template <std::size_t Rows>
HWY_INLINE void dots(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c, std::size_t row) {
  for (std::size_t j = 0; j < b.rows; ++j) {
    Vector sums[Rows];
    ROLLICK_UNROLL
    for (Vector& sum : sums) sum = zero();
    for (std::size_t k = 0; k < a.columns; k += lanes) {
      const Vector weights = load(b[j] + k);
      ROLLICK_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) sums[r] = hn::MulAdd(load(a[row + r] + k), weights, sums[r]);
    }
    ROLLICK_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) c[row + r][j] = bias[j] + sum_of(sums[r]);
  }
}

void thin_matmul(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c) {
  std::size_t row = 0;
  for (; row + 4 <= c.rows; row += 4) dots<4>(a, b, bias, c, row);
  for (; row < c.rows; ++row) dots<1>(a, b, bias, c, row);
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(thin_matmul);

void thin_matmul(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c) {
  HWY_DYNAMIC_DISPATCH(thin_matmul)(a, b, bias, c);
}

}  // namespace rollick::kernels
#endif
