#include "kernels/peak.h"

#include <algorithm>

#include "core/os/system.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/peak.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

constexpr std::size_t chains = registers * 3 / 4;

/// Returns the FLOP done. The result goes to `sink` so that the work cannot be optimised away.
double burst(float seed, volatile float& sink) {
  constexpr std::size_t rounds = 20'000;
  Vector sums[chains];
  ROLLICK_UNROLL
  for (std::size_t i = 0; i < chains; ++i) sums[i] = splat(seed + static_cast<float>(i));
  const Vector factor = splat(seed);
  for (std::size_t round = 0; round < rounds; ++round) {
    ROLLICK_UNROLL
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  Vector total = zero();
  ROLLICK_UNROLL
  for (const Vector& sum : sums) total += sum;
  sink = sum_of(total);
  return 2.0 * lanes * chains * rounds;
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(burst);

double measure_fma_peak(double seconds) {
  volatile float sink = 0;
  double best = 0;
  const Stopwatch whole;
  do {
    const Stopwatch watch;
    const double work = HWY_DYNAMIC_DISPATCH(burst)(0.5F, sink);
    best = std::max(best, work / watch.seconds());
  } while (whole.seconds() < seconds);
  return best;
}

}  // namespace rollick::kernels
#endif
