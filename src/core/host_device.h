#pragma once

/// Marks a function that CUDA compiles for the device too. Such a function calls only others of its kind, constexpr
/// functions and those of <cmath>, and does not recurse at run time.
#ifdef __CUDACC__
#define ROLLICK_HOST_DEVICE __host__ __device__
#else
#define ROLLICK_HOST_DEVICE
#endif
