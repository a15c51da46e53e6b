#include "nn/collective.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/adam.h"
#include "kernels/targets.h"

namespace rollick {

Moments Collective::across_ranks(const Moments& own) {
  Moments total;
  for (const Moments& each : ranks_.gathered(std::span(&own, 1))) total.merge(each);
  return total;
}

double Collective::sum(std::span<const float* const> shards, std::span<float> total, bool may_share) {
  const double squares = sum_here(shards, total, may_share);
  if (ranks_.count() == 1) return squares;
  ranks_.add_up(total);
  return sum_here(std::array<const float*, 1>{total.data()}, total);
}

double Collective::sum_here(std::span<const float* const> shards, std::span<float> total, bool may_share) {
  constexpr std::size_t chunk = 1024;
  constexpr std::size_t floats_worth_sharing = 50'000;
  chunk_squares_.resize((total.size() + chunk - 1) / chunk);
  threads_.for_each(chunk_squares_.size(), may_share && shards.size() * total.size() >= floats_worth_sharing,
                    [&](std::size_t i, std::size_t) {
                      const kernels::FlushDenormals flush;
                      chunk_squares_[i] = kernels::sum_in_order(
                          shards, {i * chunk, std::min(chunk, total.size() - i * chunk)}, total.data());
                    });
  return std::accumulate(chunk_squares_.begin(), chunk_squares_.end(), 0.0);
}

}  // namespace rollick
