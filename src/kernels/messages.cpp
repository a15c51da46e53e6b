#include "kernels/messages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/messages.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

// The selections are copied, since the compiler must assume that a vector's store may change them.

void add_rows(const Selection<const float>& source, const float* weights, const Selection<float>& target) {
  const Selection<const float> from = source;
  const Selection<float> to = target;
  for (std::size_t i = 0; i < to.rows.size(); ++i) {
    const Vector weight = splat(weights[i]);
    const float* in = from[i];
    float* out = to[i];
    for (std::size_t j = 0; j < to.matrix.columns; j += lanes)
      store(hn::MulAdd(weight, load(in + j), load(out + j)), out + j);
  }
}

void add_row_products(const Selection<const float>& first, const Selection<const float>& second,
                      const Selection<float>& target) {
  const Selection<const float> a = first;
  const Selection<const float> b = second;
  const Selection<float> to = target;
  for (std::size_t i = 0; i < to.rows.size(); ++i) {
    const float* left = a[i];
    const float* right = b[i];
    float* out = to[i];
    for (std::size_t j = 0; j < to.matrix.columns; j += lanes)
      store(hn::MulAdd(load(left + j), load(right + j), load(out + j)), out + j);
  }
}

void dot_rows(const Selection<const float>& a, const Selection<const float>& b, float* products) {
  for (std::size_t i = 0; i < a.rows.size(); ++i) {
    const float* left = a[i];
    const float* right = b[i];
    Vector sum = zero();
    for (std::size_t j = 0; j < a.matrix.columns; j += lanes) sum = hn::MulAdd(load(left + j), load(right + j), sum);
    products[i] = sum_of(sum);
  }
}

void exponentiate(std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); i += lanes) store(exp(load(&values[i])), &values[i]);
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(add_rows);
HWY_EXPORT(add_row_products);
HWY_EXPORT(dot_rows);
HWY_EXPORT(exponentiate);

void add_rows(const Selection<const float>& from, const float* weights, const Selection<float>& to) {
  HWY_DYNAMIC_DISPATCH(add_rows)(from, weights, to);
}

void add_row_products(const Selection<const float>& a, const Selection<const float>& b, const Selection<float>& to) {
  HWY_DYNAMIC_DISPATCH(add_row_products)(a, b, to);
}

void dot_rows(const Selection<const float>& a, const Selection<const float>& b, float* products) {
  HWY_DYNAMIC_DISPATCH(dot_rows)(a, b, products);
}

void exponentiate(std::span<float> values) { HWY_DYNAMIC_DISPATCH(exponentiate)(values); }

}  // namespace rollick::kernels
#endif
