#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace rollick {

/// An IEEE 16-bit float, for storage.
struct Half {
  static constexpr float largest = 65'504;

  /// The nearest finite half, with ties to even. `value` is not a NaN.
  static Half of(float value) {
    const float size = std::min(std::abs(value), largest);
    const auto word = std::bit_cast<std::uint32_t>(size);
    const std::uint32_t rounded = size < 0x1p-14F ? static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F))
                                                  : (word - (112U << 23) + 0xFFF + (word >> 13 & 1)) >> 13;
    return {static_cast<std::uint16_t>(rounded | (std::signbit(value) ? 0x8000U : 0U))};
  }

  float value() const {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float finite = exponent == 0 ? fraction * 0x1p-24F : std::ldexp(fraction + 1024, exponent - 25);
    return (bits >> 15 != 0 ? -1.0F : 1.0F) * (exponent == 31 ? INFINITY : finite);
  }

  std::uint16_t bits = 0;
};

}  // namespace rollick
