#pragma once

#include "domains/proofs/logic/chains.h"
#include "rollick/random.h"

namespace rollick::logic {

/// Finds paths between two entities by walking from both until the walks meet. It works on one thread, and its work for
/// a pair is bounded whatever the entities' degrees.
class PathSampler {
 public:
  struct Found {
    Chain chain;
    /// That a random walk along the chain, from the end where this is higher, takes this path. It is low through a hub.
    float probability;
  };

  /// `width` bounds the walks of each depth, and the paths of each length.
  PathSampler(const LinkIndex& index, std::size_t length, std::size_t width);

  /// Paths through entities that all differ, each chain once. They hold until the next call.
  std::span<const Found> between(Term head, Term tail, Random& random);

  /// Whether it has ever left out a path.
  bool has_sampled() const { return has_sampled_; }

 private:
  struct Place {
    Term entity;
    Link link;
    std::uint32_t parent;
    std::uint32_t next_alike = 0;  ///< 1 + another walk of this depth that ends at the same entity, or 0.
  };

  using Walks = std::vector<std::vector<Place>>;  ///< By depth.

  void grow(Walks& walks, Term start, Random& random);
  void join(std::size_t forward, std::size_t backward, Random& random);
  void add_path(std::array<std::size_t, 2> depths, std::array<std::uint32_t, 2> walks);

  const LinkIndex& index_;
  std::size_t length_;
  std::size_t width_;
  std::array<Walks, 2> walks_;              ///< From the head, and from the tail.
  std::vector<std::uint32_t> first_alike_;  ///< For each entity; all zero between joins.
  std::vector<std::array<std::uint32_t, 2>> meetings_;
  std::vector<Found> found_;
  bool has_sampled_ = false;
};

}  // namespace rollick::logic
