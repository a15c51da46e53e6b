#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace rollick {

/// Counts whole numbers in 16 buckets to each doubling, so a quantile is within about 3% of the true one.
class Histogram {
 public:
  void add(std::uint64_t value) {
    const auto shift = static_cast<std::size_t>(std::bit_width(value / (2 * per_doubling)));
    ++buckets_[shift * per_doubling + (value >> shift)];
    ++count_;
    sum_ += value;
  }

  void merge(const Histogram& other) {
    for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    sum_ += other.sum_;
  }

  std::uint64_t count() const { return count_; }
  double mean() const { return count_ > 0 ? static_cast<double>(sum_) / static_cast<double>(count_) : 0; }

  /// The least value that `share` of all are at or below; 0 if there are none.
  double quantile(double share) const {
    if (count_ <= 1) return mean();
    std::size_t bucket = 0;
    for (std::uint64_t seen = buckets_[0]; static_cast<double>(seen) < share * static_cast<double>(count_);)
      seen += buckets_[++bucket];
    const std::size_t shift = std::max<std::size_t>(bucket / per_doubling, 1) - 1;
    const auto width = static_cast<double>(std::uint64_t{1} << shift);
    return static_cast<double>(bucket - shift * per_doubling) * width + (width - 1) / 2;
  }

 private:
  static constexpr std::size_t per_doubling = 16;

  std::uint64_t count_ = 0;
  std::uint64_t sum_ = 0;
  std::array<std::uint64_t, 61 * per_doubling> buckets_{};
};

}  // namespace rollick
