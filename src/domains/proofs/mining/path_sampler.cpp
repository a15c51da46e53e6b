#include "domains/proofs/mining/path_sampler.h"

#include <utility>

#include "domains/proofs/logic/golden_order.h"

namespace rollick::logic {
namespace {

/// The largest number of ends that each branch may give, so that all give about `total` at most. It is at least 1.
std::uint32_t ends_for_each_branch(const std::array<std::size_t, 32>& branches, const std::array<std::size_t, 32>& ends,
                                   std::size_t total) {
  std::size_t wider = std::reduce(branches.begin(), branches.end());
  for (std::size_t bits = 0; bits < branches.size() && wider > 0; ++bits) {
    if (ends[bits] + ((wider - branches[bits]) << bits) > total)
      return static_cast<std::uint32_t>(std::max<std::size_t>(total / wider, 1));
    total -= ends[bits];
    wider -= branches[bits];
  }
  return ~0U;
}

}  // namespace

PathSampler::PathSampler(const LinkIndex& index, std::size_t length, std::size_t width)
    : index_(index),
      length_(length),
      width_(width),
      walks_{Walks((length + 1) / 2 + 1), Walks(length / 2 + 1)},
      first_alike_(index.entities()) {}

// Wide branches are cut first, since a path through a narrow one says more.
void PathSampler::grow(Walks& walks, Term start, Random& random) {
  walks[0].assign(1, {start, 0, 0});
  for (std::size_t depth = 1; depth < walks.size(); ++depth) {
    const std::vector<Place>& before = walks[depth - 1];
    std::vector<Place>& longer = walks[depth];
    longer.clear();
    if (before.empty()) continue;
    const GoldenOrder order(before.size(), random.bits() >> 32);
    std::array<std::size_t, 32> branches{};  // This and the next are by the bits of a branch's size.
    std::array<std::size_t, 32> ends{};
    std::size_t parents = 0;
    for (std::size_t all = 0; parents < before.size() && all < width_; ++parents) {
      for (const Branch& branch : index_.branches(before[order[parents]].entity)) {
        const auto bits = static_cast<std::size_t>(std::bit_width(branch.count));
        ++branches[bits];
        ends[bits] += branch.count;
        ++all;
      }
    }
    const std::uint32_t most = ends_for_each_branch(branches, ends, width_);
    has_sampled_ |= parents < before.size() || most != ~0U;
    for (std::size_t i = 0; i < parents; ++i) {
      const auto parent = static_cast<std::uint32_t>(order[i]);
      for (const Branch& branch : index_.branches(before[parent].entity)) {
        const int spare = static_cast<int>(branch.count - std::min(branch.count, most));
        const auto skipped = static_cast<std::size_t>(spare > 0 ? random.below(spare + 1) : 0);
        for (const Term end : branch.ends().subspan(skipped, std::min(branch.count, most))) {
          if (end != start) longer.push_back({end, branch.link, parent});
        }
      }
    }
  }
}

void PathSampler::add_path(std::array<std::size_t, 2> depths, std::array<std::uint32_t, 2> walks) {
  Chain chain{static_cast<std::uint32_t>(depths[0] + depths[1])};
  std::array<Term, max_atoms + 1> entities{};
  for (const std::size_t side : {0U, 1U}) {
    for (std::size_t depth = depths[side] + 1; depth-- > 0;) {
      const Place& place = walks_[side][depth][walks[side]];
      entities[side == 0 ? depth : chain.length - depth] = place.entity;
      if (depth > 0)
        chain.room[side == 0 ? depth - 1 : chain.length - depth] = side == 0 ? place.link : inverse(place.link);
      walks[side] = place.parent;
    }
  }
  std::array<float, 2> ways{1, 1};
  for (std::size_t i = 0; i < chain.length; ++i) {
    if (std::ranges::count(std::span(entities).first(i + 1), entities[i + 1]) > 0) return;
    ways[0] *= static_cast<float>(index_.ends(entities[i], chain.room[i]).size());
    ways[1] *= static_cast<float>(index_.ends(entities[i + 1], inverse(chain.room[i])).size());
  }
  found_.push_back({chain, 1 / std::min(ways[0], ways[1])});
}

void PathSampler::join(std::size_t forward, std::size_t backward, Random& random) {
  std::vector<Place>& from_tail = walks_[1][backward];
  for (std::uint32_t walk = 0; walk < from_tail.size(); ++walk)
    from_tail[walk].next_alike = std::exchange(first_alike_[number_of(from_tail[walk].entity)], walk + 1);
  meetings_.clear();
  const std::vector<Place>& from_head = walks_[0][forward];
  for (std::uint32_t walk = 0; walk < from_head.size() && meetings_.size() < 4 * width_; ++walk) {
    for (std::uint32_t other = first_alike_[number_of(from_head[walk].entity)]; other > 0;
         other = from_tail[other - 1].next_alike)
      meetings_.push_back({walk, other - 1});
  }
  for (const Place& place : from_tail) first_alike_[number_of(place.entity)] = 0;
  if (meetings_.empty()) return;
  const std::size_t count = std::min(meetings_.size(), width_ / 8);
  has_sampled_ |= count < meetings_.size();
  const GoldenOrder order(meetings_.size(), random.bits() >> 32);
  for (std::size_t i = 0; i < count; ++i) add_path({forward, backward}, meetings_[order[i]]);
}

std::span<const PathSampler::Found> PathSampler::between(Term head, Term tail, Random& random) {
  found_.clear();
  grow(walks_[0], head, random);
  grow(walks_[1], tail, random);
  for (std::size_t length = 1; length <= length_; ++length) join((length + 1) / 2, length / 2, random);
  std::ranges::sort(found_, [](const Found& a, const Found& b) {
    return std::tie(a.chain, b.probability) < std::tie(b.chain, a.probability);
  });
  const auto are_alike = [](const Found& a, const Found& b) { return a.chain == b.chain; };
  found_.erase(std::unique(found_.begin(), found_.end(), are_alike), found_.end());
  return found_;
}

}  // namespace rollick::logic
