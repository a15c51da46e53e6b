#pragma once

// What compilers spell differently. Outside this file and core/os/, the code is standard C++.

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#define ROLLICK_X86 1
#else
#define ROLLICK_X86 0
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#define ROLLICK_MSVC 1
#include <intrin.h>
#else
#define ROLLICK_MSVC 0
#endif

#if ROLLICK_MSVC
#define ROLLICK_FLATTEN
#define ROLLICK_NOINLINE __declspec(noinline)
#define ROLLICK_ALWAYS_INLINED
#define ROLLICK_TARGET(features)
#define ROLLICK_UNROLL_BY(count)
#else
#define ROLLICK_PRAGMA(words) _Pragma(#words)
/// Inlines every call that the function makes.
#define ROLLICK_FLATTEN [[gnu::flatten]]
#define ROLLICK_NOINLINE [[gnu::noinline]]
/// Goes after a lambda's parameters.
#define ROLLICK_ALWAYS_INLINED __attribute__((always_inline))
/// Lets one function use more instructions than the rest.
#define ROLLICK_TARGET(features) __attribute__((target(features)))
#define ROLLICK_UNROLL_BY(count) ROLLICK_PRAGMA(GCC unroll count)
#endif

/// Declares a thread's own variable, of a type that has a destructor. MinGW frees a thread's variables before it
/// destroys them, so there the variable is never destroyed.
// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __MINGW32__
#define ROLLICK_THREAD_LOCAL(Type, name) thread_local Type& name = *new Type()
#else
#define ROLLICK_THREAD_LOCAL(Type, name) thread_local Type name
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace rollick {

enum class Prefetch { to_read, to_write, to_read_later };

/// Starts to bring a line into the cache: the first level or, for later, the second.
template <Prefetch purpose = Prefetch::to_read>
#if ROLLICK_MSVC
inline void prefetch([[maybe_unused]] const void* address) {
#if ROLLICK_X86
  _mm_prefetch(static_cast<const char*>(address), purpose == Prefetch::to_read_later ? _MM_HINT_T1 : _MM_HINT_T0);
#endif
}
#else
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address, purpose == Prefetch::to_write ? 1 : 0, purpose == Prefetch::to_read_later ? 2 : 3);
}
#endif

/// Tells the processor that this is a turn of a loop that waits.
inline void spin_pause() {
#if ROLLICK_MSVC && ROLLICK_X86
  _mm_pause();
#elif ROLLICK_X86
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // `yield` takes no time on most cores.
#endif
}

#if ROLLICK_X86
inline std::uint64_t time_stamp_counter() {
#if ROLLICK_MSVC
  return __rdtsc();
#else
  return __builtin_ia32_rdtsc();
#endif
}
#endif

#ifdef __aarch64__
/// The thread's register FPCR.
inline std::uint64_t float_control() {
  std::uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}

inline void set_float_control(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#endif

}  // namespace rollick
