#pragma once

// Rules whose body is a path from the head's first argument to its second.

#include <optional>

#include "domains/proofs/logic/links.h"
#include "domains/proofs/logic/vocabulary.h"

namespace rollick::logic {

/// The links of such a path.
struct Chain {
  std::span<const Link> links() const { return {room.data(), length}; }
  void push_back(Link link) { room[length++] = link; }

  /// The same path from its other end.
  Chain reversed() const;
  auto operator<=>(const Chain&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads <=>.

  std::uint32_t length = 0;
  std::array<Link, max_atoms> room{};
};

Rule rule_of_chain(const Chain& chain, Relation head);

/// Nothing, unless the body's atoms, in some order, make a path through variables that all differ.
std::optional<Chain> chain_of_rule(const Rule& rule);

/// Follows links from one entity, through entities that all differ. Chains that start alike share their walks.
class ChainWalker {
 public:
  explicit ChainWalker(const LinkIndex& index) : index_(index), marks_(index.entities()) {}

  /// Makes `entity` the one walk of depth 0.
  void start(Term entity);

  /// Makes the walks of `depth` + 1 from those of `depth`. Returns whether there are any.
  bool extend(std::size_t depth, Link link);

  /// The entities to which `link` leads from the walks of `depth`, each once. They hold until the next call.
  std::span<const Term> ends(std::size_t depth, Link link);
  bool is_end(Term entity) const { return marks_[number_of(entity)].end == round_; }

  /// The facts and look-ups so far. Past the limit, `extend` and `ends` leave out some walks.
  std::uint64_t work = 0;
  std::uint64_t work_limit = ~std::uint64_t{0};

 private:
  struct Place {
    Term entity;
    std::uint32_t parent;
  };

  /// Each is the last round in which it held.
  struct Marks {
    std::uint32_t end = 0;
    std::uint32_t exhausted = 0;  ///< Another walk to this entity would find no new end.
  };

  /// The entities of a walk, from its last to the start.
  std::span<const Term> trace(std::size_t depth, std::uint32_t walk);

  const LinkIndex& index_;
  std::array<std::vector<Place>, max_atoms + 1> walks_;
  std::array<Term, max_atoms + 1> trace_{};
  std::vector<Marks> marks_;
  std::uint32_t round_ = 0;
  std::vector<Term> ends_;
};

}  // namespace rollick::logic
