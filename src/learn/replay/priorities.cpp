#include "learn/replay/priorities.h"

#include <algorithm>
#include <bit>

namespace rollick {

Priorities::Priorities(std::size_t slots) : leaves_(std::bit_ceil(slots)), sums_(2 * leaves_) {}

void Priorities::set(std::size_t slot, double priority) {
  largest_ = std::max(largest_, priority);
  sums_[leaves_ + slot] = priority;
  for (std::size_t node = (leaves_ + slot) / 2; node > 0; node /= 2)
    sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
}

std::size_t Priorities::draw(Random& random) const {
  double left = random.uniform() * total();
  std::size_t node = 1;
  while (node < leaves_) {
    node *= 2;
    // Rounding must not lead to an empty slot.
    if (left >= sums_[node] && sums_[node + 1] > 0) left -= sums_[node++];
  }
  return node - leaves_;
}

void Priorities::save(Archive& archive, std::size_t count) const {
  archive.refer_to("replay.priorities", std::span(sums_).subspan(leaves_, count));
  archive.put_value("replay.largest_priority", largest_);
}

void Priorities::load(const Archive& archive, std::size_t count) {
  std::ranges::fill(sums_, 0.0);
  archive.get("replay.priorities", std::span(sums_).subspan(leaves_, count));
  largest_ = archive.value<double>("replay.largest_priority");
  for (std::size_t node = leaves_ - 1; node > 0; --node) sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
}

}  // namespace rollick
