#include "learn/ppo/shuffler.h"

#include <algorithm>

#include "core/zones.h"
#include "kernels/advantages.h"

namespace rollick {

namespace {

std::string parts_name(std::size_t rank, std::size_t ranks) {
  return "shards.generators." + std::to_string(rank) + "_of_" + std::to_string(ranks);
}

}  // namespace

Shuffler::Shuffler(const PpoOptions& options, const LearnerContext& context, Collective& collective)
    : threads_(context.threads),
      collective_(collective),
      horizon_(options.horizon),
      sequence_(options.sequence_rows()),
      minibatches_(options.minibatches()),
      all_shards_(options.shard_count()) {
  const Range envs = context.ranks.share_of(options.envs);
  const Range own{envs.first * options.agents, envs.count * options.agents};
  for (std::size_t index = 0; index < all_shards_; ++index) {
    const Range whole = Range{0, options.slots()}.part(index, all_shards_);
    if (whole.end() <= own.first) first_shard_ = index + 1;
    if (whole.end() <= own.first || whole.first >= own.end()) continue;
    const std::size_t first = std::max(whole.first, own.first);
    const Range slots{first - own.first, std::min(whole.end(), own.end()) - first};
    shares_.emplace_back();
    const std::size_t rows = slots.count * options.horizon;
    shards_.push_back(
        {generator(context.seed, index, Purpose::shuffling), slots, Buffer<std::uint32_t>(rows),
         Matrix(1, (slots.count * ((horizon_ + sequence_ - 1) / sequence_) / minibatches_ + 1) * sequence_),
         Buffer<Moments>(minibatches_), Buffer<Range>(minibatches_)});
  }
}

std::span<const std::uint32_t> Shuffler::share(const Shard& shard, std::size_t minibatch) {
  return std::span(shard.order).subspan(shard.shares[minibatch].first, shard.shares[minibatch].count);
}

void Shuffler::shuffle_shard(Shard& shard, std::span<const std::uint32_t> lengths) const {
  // Fisher-Yates from the inside out, which depends on no earlier order, so a checkpoint need hold none.
  Buffer<std::uint32_t>& starts = sequence_ == 1 ? shard.order : shard.starts;
  starts.resize(shard.slots.count * horizon_);
  std::size_t dealt = 0;
  for (std::size_t slot = shard.slots.first; slot < shard.slots.end(); ++slot) {
    for (std::size_t row = slot * horizon_, end = row + lengths[slot]; row < end; row += sequence_, ++dealt) {
      const std::size_t other = (shard.random.bits() >> 32) * (dealt + 1) >> 32;
      starts[dealt] = starts[other];
      starts[other] = static_cast<std::uint32_t>(row);
    }
  }
  for (std::size_t i = 0; i < minibatches_; ++i) shard.shares[i] = Range{0, dealt}.part(i, minibatches_);
  if (sequence_ == 1) return;
  shard.order.clear();
  for (Range& part : shard.shares) {
    const std::size_t first = shard.order.size();
    for (const std::uint32_t start : std::span(starts).subspan(part.first, part.count)) {
      const std::size_t count = std::min(sequence_, lengths[start / horizon_] - start % horizon_);
      for (std::uint32_t i = 0; i < count; ++i) shard.order.push_back(start + i);
    }
    part = {first, shard.order.size() - first};
  }
}

void Shuffler::shuffle(std::span<const std::uint32_t> lengths, ConstMatrixView column) {
  const Zone zone(Activity::learning, "shuffle");
  constexpr std::size_t rows_worth_sharing = 2048;
  threads_.for_each(
      shards_.size(), lengths.size() * horizon_ >= rows_worth_sharing, [&](std::size_t index, std::size_t) {
        Shard& shard = shards_[index];
        shuffle_shard(shard, lengths);
        for (std::size_t minibatch = 0; !column.empty() && minibatch < minibatches_; ++minibatch) {
          const std::span<const std::uint32_t> rows = share(shard, minibatch);
          for (std::size_t i = 0; i < rows.size(); ++i) shard.values[0][i] = *column[rows[i]];
          shard.moments[minibatch] = rows.empty() ? Moments{} : kernels::moments_of({shard.values[0], rows.size()});
        }
      });
}

void Shuffler::set_moments(std::span<const Moments> of_minibatches) {
  std::ranges::copy(of_minibatches, shards_[0].moments.begin());
}

Minibatch Shuffler::minibatch(std::size_t index) {
  for (std::size_t i = 0; i < shards_.size(); ++i) shares_[i] = share(shards_[i], index);
  return shares_;
}

Moments Shuffler::moments(Range minibatches) {
  return collective_.merge(shards_.size(), [&](std::size_t shard) {
    Moments total;
    for (std::size_t i = minibatches.first; i < minibatches.end(); ++i) total.merge(shards_[shard].moments[i]);
    return total;
  });
}

void Shuffler::save(Archive& archive) const {
  struct Numbered {
    std::size_t shard;
    Random random;
  };
  std::vector<Numbered> own;
  own.reserve(shards_.size());
  for (const Shard& shard : shards_) own.push_back({first_shard_ + own.size(), shard.random});
  std::vector<Random> randoms(all_shards_);
  Ranks& ranks = collective_.ranks();
  const std::vector<Numbered> all = ranks.gathered(own);
  for (const Numbered& each : all) randoms[each.shard] = each.random;
  // Ranks that split a shard each have a generator for their part, which only as many ranks can use again.
  const std::vector<std::size_t> counts = ranks.gathered(std::vector{own.size()});
  for (std::size_t rank = 0, first = 0; all.size() > all_shards_ && rank < ranks.count(); first += counts[rank++]) {
    std::vector<Random> parts(counts[rank]);
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = all[first + i].random;
    archive.put(parts_name(rank, ranks.count()), parts);
  }
  archive.put("shards.generators", randoms);
}

void Shuffler::load(const Archive& archive) {
  std::vector<Random> randoms(all_shards_);
  // A branch with another minibatch may have other shards, which keep their fresh generators.
  if (archive.bytes("shards.generators").size() != randoms.size() * sizeof(Random)) return;
  archive.get("shards.generators", randoms);
  for (std::size_t i = 0; i < shards_.size(); ++i) shards_[i].random = randoms[first_shard_ + i];
  const std::string name = parts_name(collective_.ranks().index(), collective_.ranks().count());
  if (!archive.has(name)) return;
  randoms.resize(shards_.size());
  archive.get(name, randoms);
  for (std::size_t i = 0; i < shards_.size(); ++i) shards_[i].random = randoms[i];
}

}  // namespace rollick
