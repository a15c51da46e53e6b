#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "rollick/host_device.h"

namespace rollick {

/// A small, copyable generator (xoshiro256++). An env draws all its randomness from the one it is handed.
class Random {
 public:
  /// The three numbers are hashed, so neighbouring seeds and indices share no stream.
  ROLLICK_HOST_DEVICE explicit Random(std::uint64_t seed = 0, std::uint64_t index = 0, std::uint64_t purpose = 0) {
    std::uint64_t key = mix(mix(mix(seed) ^ index) ^ purpose);
    for (std::uint64_t& word : state_) word = key = mix(key);
  }

  /// 64 random bits.
  ROLLICK_HOST_DEVICE std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// Uniform in [0, 1).
  ROLLICK_HOST_DEVICE double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53;
  }

  /// Uniform between `low` and `high`.
  ROLLICK_HOST_DEVICE double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// Uniform over 0 to `count` - 1. `count` must be positive.
  ROLLICK_HOST_DEVICE int below(int count) { return static_cast<int>(uniform() * count); }

  /// Standard normal.
  ROLLICK_HOST_DEVICE double normal() {
    while (true) {
      const double x = uniform(-1, 1);
      const double y = uniform(-1, 1);
      const double square = x * x + y * y;
      if (square < 1 && square > 0) return x * std::sqrt(-2 * std::log(square) / square);
    }
  }

 private:
  ROLLICK_HOST_DEVICE static std::uint64_t mix(std::uint64_t value) {  // SplitMix64
    value += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace rollick
