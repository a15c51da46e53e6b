#pragma once

/// Marks a function that nvcc compiles for the GPU too. Such a function calls only others of its kind, constexpr
/// functions and those of <cmath>, and does not recurse at run time. nvcc needs --expt-relaxed-constexpr for that.
/// On the GPU a constant of the host has no address, so pass `+limit` where `std::clamp` would bind `limit` by
/// reference.
#if defined(__CUDACC__) && defined(__CUDACC_RELAXED_CONSTEXPR__)
#define ROLLICK_HOST_DEVICE __host__ __device__
#else
#define ROLLICK_HOST_DEVICE
#endif
