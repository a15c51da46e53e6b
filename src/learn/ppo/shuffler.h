#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "learn/learner.h"
#include "learn/ppo/options.h"
#include "nn/backend.h"
#include "nn/collective.h"

namespace rollick {

/// Shuffles a rollout's rows into minibatches. Each minibatch takes an equal share of every shard, shuffled by that
/// shard's own generator. A recurrent network's rows are shuffled in whole sequences. A rank has the shards, or the
/// parts of shards, in its own envs.
class Shuffler {
 public:
  Shuffler(const PpoOptions& options, const LearnerContext& context, Collective& collective);

  /// Shuffles a new epoch from the first `lengths` rows of each slot, and measures `column` in each minibatch. If the
  /// column is empty, `set_moments` must follow.
  void shuffle(std::span<const std::uint32_t> lengths, ConstMatrixView column);
  void set_moments(std::span<const Moments> of_minibatches);

  /// Valid until the next call.
  Minibatch minibatch(std::size_t index);

  /// The moments of the measured column over these minibatches together.
  Moments moments(Range minibatches);

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  struct alignas(cache_line) Shard {
    Random random;
    Range slots;
    Buffer<std::uint32_t> order;
    Matrix values;
    Buffer<Moments> moments;  ///< For each minibatch.
    Buffer<Range> shares;     ///< Each minibatch's range of `order`.
    Buffer<std::uint32_t> starts{};
  };

  static std::span<const std::uint32_t> share(const Shard& shard, std::size_t minibatch);
  void shuffle_shard(Shard& shard, std::span<const std::uint32_t> lengths) const;

  ThreadPool& threads_;
  Collective& collective_;
  std::size_t horizon_;
  std::size_t sequence_;
  std::size_t minibatches_;
  std::size_t all_shards_;
  std::size_t first_shard_ = 0;
  std::vector<Shard> shards_;
  std::vector<std::span<const std::uint32_t>> shares_;
};

}  // namespace rollick
