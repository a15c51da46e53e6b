// What the kernels share. Highway compiles this once for each target, which is why the include guard toggles.
#if defined(ROLLICK_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ROLLICK_VECTORS_INL_H
#undef ROLLICK_VECTORS_INL_H
#else
#define ROLLICK_VECTORS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/compiler.h"
#include "core/matrix.h"
#include "kernels/activation.h"

#define ROLLICK_UNROLL ROLLICK_UNROLL_BY(24)
#define ROLLICK_UNROLL_2 ROLLICK_UNROLL_BY(2)
#define ROLLICK_UNROLL_4 ROLLICK_UNROLL_BY(4)
#define ROLLICK_INLINE_LAMBDA HWY_ATTR ROLLICK_ALWAYS_INLINED

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);
static_assert(vector_floats % lanes == 0);

constexpr bool is_neon = HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR;
constexpr std::size_t registers = HWY_TARGET == HWY_AVX3 || is_neon ? 32 : 16;
// A block of a product, 6 rows by this many vectors, stays in registers.
constexpr std::size_t block_vectors = registers / 8;

HWY_INLINE Vector zero() { return hn::Zero(tag); }
HWY_INLINE Vector splat(float value) { return hn::Set(tag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(tag, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, tag, to); }
HWY_INLINE float sum_of(Vector value) { return hn::GetLane(hn::SumOfLanes(tag, value)); }

/// `value` with every lane from `count` on set to zero.
HWY_INLINE Vector first_lanes(Vector value, std::size_t count) {
  return count >= lanes ? value : hn::IfThenElseZero(hn::FirstN(tag, count), value);
}

/// Adds the first `count` lanes to memory. It reads and writes back a whole vector.
HWY_INLINE void add_first_lanes(Vector value, std::size_t count, float* to) {
  store(load(to) + first_lanes(value, count), to);
}

// These keep a NaN, so that it reaches a check. The minimum and maximum of x86 give their second operand if either is a
// NaN; those of other targets give the number.
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_INLINE Vector at_least(Vector value, Vector low) { return hn::Max(low, value); }
HWY_INLINE Vector at_most(Vector value, Vector high) { return hn::Min(high, value); }
#else
HWY_INLINE Vector at_least(Vector value, Vector low) { return hn::IfThenElse(value < low, low, value); }
HWY_INLINE Vector at_most(Vector value, Vector high) { return hn::IfThenElse(value > high, high, value); }
#endif

HWY_INLINE Vector clamp(Vector value, float low, float high) {
  return at_most(at_least(value, splat(low)), splat(high));
}

/// Exactly 0 for a very negative argument, and finite for any positive one.
HWY_INLINE Vector exp(Vector x) { return hn::Exp(tag, clamp(x, -110, 80)); }

/// A ratio of polynomials of degrees 9 and 8, fitted for the least relative error on [0, 8.3]. In floats it is within
/// 4e-7 of tanh everywhere, which lets it pass 1 by a hair, and it is several times faster than Highway's.
HWY_INLINE Vector tanh(Vector argument) {
  const Vector x = clamp(argument, -8.3F, 8.3F);
  const Vector square = x * x;
  Vector above = hn::MulAdd(splat(1.471138927e-08F), square, splat(2.155527891e-05F));
  above = hn::MulAdd(above, square, splat(3.552083336e-03F));
  above = hn::MulAdd(above, square, splat(1.342835331e-01F));
  above = hn::MulAdd(above, square, splat(1));
  Vector below = hn::MulAdd(splat(8.321274315e-07F), square, splat(3.378662839e-04F));
  below = hn::MulAdd(below, square, splat(2.609112329e-02F));
  below = hn::MulAdd(below, square, splat(4.676168095e-01F));
  below = hn::MulAdd(below, square, splat(1));
  return x * above / below;
}

HWY_INLINE Vector activated(Activation activation, Vector x) {
  if (activation == Activation::tanh) return tanh(x);
  return activation == Activation::relu ? at_least(x, zero()) : x;
}

/// `gradient` times the activation's derivative where it gave `output`.
HWY_INLINE Vector times_derivative(Activation activation, Vector gradient, Vector output) {
  if (activation == Activation::tanh) return gradient * hn::NegMulAdd(output, output, splat(1));
  return activation == Activation::relu ? hn::IfThenElseZero(output > zero(), gradient) : gradient;
}

/// Calls `body(finish)`, where `finish(sum, row, column)` stores one vector of c. The choice is made outside all loops.
/// `part` has a Product's `c`, `activation` and `derivative_at`.
template <typename Part, typename Body>
HWY_INLINE void with_finish(const Part& part, const Body& body) {
  const MatrixView c = part.c;
  const ConstMatrixView at = part.derivative_at;
  const auto forward = [&](auto activation) ROLLICK_INLINE_LAMBDA {
    body([=](Vector sum, std::size_t row, std::size_t column)
             ROLLICK_INLINE_LAMBDA { store(activated(activation, sum), c[row] + column); });
  };
  const auto backward = [&](auto activation) ROLLICK_INLINE_LAMBDA {
    body([=](Vector sum, std::size_t row, std::size_t column) ROLLICK_INLINE_LAMBDA {
      store(times_derivative(activation, sum, load(at[row] + column)), c[row] + column);
    });
  };
  using Tanh = std::integral_constant<Activation, Activation::tanh>;
  using Relu = std::integral_constant<Activation, Activation::relu>;
  if (part.activation == Activation::none) return forward(std::integral_constant<Activation, Activation::none>());
  if (part.activation == Activation::tanh) return at.data == nullptr ? forward(Tanh()) : backward(Tanh());
  return at.data == nullptr ? forward(Relu()) : backward(Relu());
}

constexpr hn::RebindToUnsigned<Tag> word_tag;
using Words = hn::Vec<decltype(word_tag)>;

/// Rounds to pairs of bf16. `part(i)` gives the numbers that take place i of each word.
template <typename Part>
HWY_INLINE Words bf16_words(const Part& part) {
  const Words half = hn::Set(word_tag, 0x8000);
  return hn::OrAnd(hn::ShiftRight<16>(hn::BitCast(word_tag, part(0)) + half), hn::BitCast(word_tag, part(1)) + half,
                   hn::Set(word_tag, 0xffff0000));
}

/// Adds the outer product of a column, `a(row)`, and a row of b. The shorter of the two is the one held in registers.
template <typename Column, std::size_t Rows, std::size_t Vectors>
HWY_INLINE void add_outer_product(const Column& a, const float* b, Vector (&sums)[Rows][Vectors]) {
  constexpr bool hold_a = Rows < Vectors;
  constexpr std::size_t shorter = std::min(Rows, Vectors);
  constexpr std::size_t longer = std::max(Rows, Vectors);
  Vector held[shorter];
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < shorter; ++i) held[i] = hold_a ? splat(a(i)) : load(b + i * lanes);
  ROLLICK_UNROLL
  for (std::size_t j = 0; j < longer; ++j) {
    const Vector passing = hold_a ? load(b + j * lanes) : splat(a(j));
    ROLLICK_UNROLL
    for (std::size_t i = 0; i < shorter; ++i) {
      Vector& sum = hold_a ? sums[i][j] : sums[j][i];
      sum = hn::MulAdd(held[i], passing, sum);
    }
  }
}

template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void add_outer_product(const float* a, std::size_t a_step, const float* b, Vector (&sums)[Rows][Vectors]) {
  add_outer_product([=](std::size_t row) ROLLICK_INLINE_LAMBDA { return a[row * a_step]; }, b, sums);
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
