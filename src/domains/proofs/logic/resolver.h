#pragma once

#include "core/matrix.h"
#include "domains/proofs/logic/graph.h"
#include "domains/proofs/logic/proof.h"

namespace rollick::logic {

/// A goal list in canonical form. Checkpoints hold its bytes.
struct Goals {
  std::span<const Atom> atoms() const { return {room.data(), count}; }

  std::uint64_t hash = 0;
  /// The clause that led here: 0 at the start, then 1 + a rule's index, and after all rules a fact of each relation.
  std::uint32_t clause = 0;
  std::uint32_t count = 0;
  std::array<Atom, max_atoms> room{};
};

/// The goal lists from a ground query to the present one.
struct Derivation {
  const Atom& query() const { return path[0].room[0]; }
  std::size_t depth() const { return path.size() - 1; }

  std::vector<Goals> path;
  Atom hidden;  ///< A training fact that the derivation may not use, or an Atom{}.
};

struct ResolverOptions {
  bool leftmost = false;  ///< The order of goals then matters, so it is kept.
  bool prune_seen = true;
  std::size_t max_goals = 6;
  std::size_t max_successors = 0;               ///< 0 for no cap.
  std::uint64_t hash_mask = ~std::uint64_t{0};  ///< Tests narrow it, so that hashes collide.
};

/// Successors that a limit has removed.
struct PruneCounts {
  std::uint64_t too_deep = 0;   ///< They had goals left at the last step. The resolver's caller counts these.
  std::uint64_t too_long = 0;   ///< They had more than `max_goals`.
  std::uint64_t truncated = 0;  ///< Goal lists that had more than `max_successors`.
  std::uint64_t dropped = 0;    ///< The successors that those goal lists lost.

  PruneCounts& operator+=(const PruneCounts& other) {
    too_deep += other.too_deep;
    too_long += other.too_long;
    truncated += other.truncated;
    dropped += other.dropped;
    return *this;
  }
};

/// One step of SLD resolution for a batch of derivations, on one thread.
class Resolver {
 public:
  struct Successor {
    std::uint64_t hash;
    std::uint32_t clause;
    std::uint32_t count;
    std::size_t first;
  };

  Resolver(const Graph& graph, const ResolverOptions& options) : graph_(graph), options_(options) {}

  void start(Derivation& derivation, const Atom& query, const Atom& hidden) const;

  /// Resolves one atom of each goal list with every rule and fact, and removes the goals that have become facts.
  /// The results hold until the next call.
  void expand(std::span<const Derivation> batch);

  std::span<const Successor> successors(std::size_t index) const {
    return {successors_.data() + expansions_[index].successors.first, expansions_[index].successors.count};
  }
  const PruneCounts& pruned(std::size_t index) const { return expansions_[index].pruned; }

  /// A successor's atoms, in any order and with any variable names. They are made canonical when a derivation takes
  /// them.
  std::span<const Atom> atoms(const Successor& successor) const {
    return {atoms_.data() + successor.first, successor.count};
  }
  void advance(Derivation& derivation, const Successor& successor) const;

  /// Of a derivation that has reached the empty goal list.
  Proof proof_of(const Derivation& derivation) const;

 private:
  struct Expansion {
    std::size_t selected = 0;
    Range successors{};
    PruneCounts pruned{};
  };

  std::size_t select(std::span<const Atom> goals) const;
  template <typename Visit>
  void for_each_resolvent(const Goals& goals, std::size_t selected, const Atom& hidden, const Visit& visit) const;
  std::uint32_t write_resolvent(const Goals& goals, std::size_t selected, std::uint32_t clause, const Unifier& unifier,
                                Atom* out) const;
  std::uint32_t discharge(std::span<Atom> goals, const Atom& hidden) const;
  std::uint64_t hash_of_goals(std::span<const Atom> goals) const;
  void unify(const Derivation& derivation, Expansion& expansion);
  std::span<const Atom> canonical(const Successor& successor);
  void deduplicate(const Derivation& derivation, Expansion& expansion);

  const Graph& graph_;
  ResolverOptions options_;
  std::vector<Expansion> expansions_;
  std::vector<Successor> successors_;
  std::vector<Atom> atoms_;
  std::size_t atoms_used_ = 0;
  std::vector<std::uint32_t> slots_;
};

}  // namespace rollick::logic
