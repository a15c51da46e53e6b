#pragma once

namespace rollick::kernels {

/// The calling thread's FLOP/s on nothing but independent multiply-adds: the best of short bursts over `seconds`.
double measure_fma_peak(double seconds);

}  // namespace rollick::kernels
