#pragma once

#include <cstdint>
#include <numeric>

namespace rollick::logic {

/// An order of the numbers below a count in which every first part is spread evenly over them. It takes no memory.
class GoldenOrder {
 public:
  explicit GoldenOrder(std::uint64_t count, std::uint64_t start = 0)
      : count_(count), start_(start), stride_(static_cast<std::uint64_t>(0.6180339887 * static_cast<double>(count))) {
    while (count_ > 0 && std::gcd(stride_, count_) > 1) ++stride_;
  }

  std::size_t operator[](std::uint64_t index) const { return (start_ + index % count_ * stride_) % count_; }

 private:
  std::uint64_t count_;
  std::uint64_t start_;
  std::uint64_t stride_;
};

}  // namespace rollick::logic
