#include "domains/proofs/logic/resolver.h"

#include <bit>
#include <map>

#include "core/compiler.h"
#include "core/zones.h"
#include "domains/proofs/logic/canonical.h"

namespace rollick::logic {
namespace {

constexpr std::size_t max_batch_successors = 20'000'000;

Renaming normalize_goals(std::span<Atom> goals, bool keep_order) {
  return keep_order ? rename_variables(goals) : make_canonical(goals);
}

}  // namespace

std::uint64_t Resolver::hash_of_goals(std::span<const Atom> goals) const {
  return shape_hash(goals) & options_.hash_mask;
}

void Resolver::start(Derivation& derivation, const Atom& query, const Atom& hidden) const {
  derivation.path.assign(1, {hash_of_goals({&query, 1}), 0, 1, {query}});
  derivation.hidden = hidden;
}

void Resolver::advance(Derivation& derivation, const Successor& successor) const {
  derivation.path.push_back({successor.hash, successor.clause, successor.count});
  std::ranges::copy(atoms(successor), derivation.path.back().room.begin());
  normalize_goals({derivation.path.back().room.data(), successor.count}, options_.leftmost);
}

// Among the most bound goals, the one with the fewest facts keeps the choice small.
std::size_t Resolver::select(std::span<const Atom> goals) const {
  std::size_t best = 0;
  for (std::size_t i = 1; i < goals.size() && !options_.leftmost && !goals[best].is_ground(); ++i) {
    const std::size_t bound = goals[i].constants();
    if (bound > goals[best].constants() ||
        (bound == goals[best].constants() && graph_.train.grade(goals[i]) < graph_.train.grade(goals[best])))
      best = i;
  }
  return best;
}

/// Calls `visit(clause, unifier)`.
template <typename Visit>
void Resolver::for_each_resolvent(const Goals& goals, std::size_t selected, const Atom& hidden,
                                  const Visit& visit) const {
  const Atom& goal = goals.room[selected];
  for (const std::uint32_t rule : graph_.rules_for(goal.relation)) {
    if (const Unifier unifier(graph_.rules[rule].head, goal); unifier.exists()) visit(1 + rule, unifier);
  }
  const auto clause = static_cast<std::uint32_t>(1 + graph_.rules.size() + number_of(goal.relation));
  graph_.train.for_each(goal, [&](const Atom& fact) {
    for (const Term entity : fact.terms) graph_.train.prefetch(entity);
    if (const Unifier unifier(goal, fact); unifier.exists() && fact != hidden) visit(clause, unifier);
    return true;
  });
}

std::uint32_t Resolver::write_resolvent(const Goals& goals, std::size_t selected, std::uint32_t clause,
                                        const Unifier& unifier, Atom* out) const {
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < selected; ++i) out[count++] = unifier.apply(goals.room[i]);
  if (clause <= graph_.rules.size()) {
    for (const Atom& premise : graph_.rules[clause - 1].body) out[count++] = unifier.apply(premise);
  }
  for (std::size_t i = selected + 1; i < goals.count; ++i) out[count++] = unifier.apply(goals.room[i]);
  return count;
}

/// Removes facts and repeats, and returns how many goals are left.
std::uint32_t Resolver::discharge(std::span<Atom> goals, const Atom& hidden) const {
  std::uint32_t kept = 0;
  for (const Atom goal : goals) {
    bool needed = !goal.is_ground() || goal == hidden || !graph_.train.contains(goal);
    for (std::size_t i = 0; i < kept; ++i) needed &= goals[i] != goal;
    goals[kept] = goal;
    kept += needed ? 1 : 0;
  }
  return kept;
}

void Resolver::unify(const Derivation& derivation, Expansion& expansion) {
  const Goals& goals = derivation.path.back();
  const std::size_t first = successors_.size();
  for_each_resolvent(goals, expansion.selected, derivation.hidden, [&](std::uint32_t clause, const Unifier& unifier) {
    if (atoms_.size() < atoms_used_ + 2 * max_atoms) atoms_.resize(2 * (atoms_used_ + max_atoms));
    const std::uint32_t count = write_resolvent(goals, expansion.selected, clause, unifier, &atoms_[atoms_used_]);
    successors_.push_back({0, clause, count, atoms_used_});
    atoms_used_ += count;
  });
  expansion.successors = {first, successors_.size() - first};
  if (successors_.size() > max_batch_successors)
    throw Error(
        "a batch of goal lists has more than 20,000,000 successors; resolve the most bound atom, or use fewer envs");
}

ROLLICK_NOINLINE std::span<const Atom> Resolver::canonical(const Successor& successor) {
  normalize_goals({atoms_.data() + successor.first, successor.count}, options_.leftmost);
  return atoms(successor);
}

void Resolver::deduplicate(const Derivation& derivation, Expansion& expansion) {
  const std::span all = std::span(successors_).subspan(expansion.successors.first, expansion.successors.count);
  constexpr std::size_t least_slots = 32;  // This many are quick to clear, and seldom make a short list probe twice.
  const std::size_t mask = std::max(std::bit_ceil(2 * all.size()), least_slots) - 1;
  if (slots_.size() <= mask) slots_.resize(mask + 1);
  std::fill_n(slots_.begin(), mask + 1, 0);
  std::uint32_t kept = 0;
  for (const Successor successor : all) {
    if (successor.count > options_.max_goals) {
      ++expansion.pruned.too_long;
      continue;
    }
    const auto was_seen = [&](const Goals& earlier) {
      return earlier.hash == successor.hash && std::ranges::equal(earlier.atoms(), canonical(successor));
    };
    if (options_.prune_seen && std::ranges::any_of(derivation.path, was_seen)) continue;
    const auto is_same = [&](const Successor& other) {
      return other.hash == successor.hash && std::ranges::equal(canonical(other), canonical(successor));
    };
    std::size_t slot = successor.hash & mask;
    while (slots_[slot] != 0 && !is_same(all[slots_[slot] - 1])) slot = (slot + 1) & mask;
    if (slots_[slot] != 0) continue;
    all[kept] = successor;
    slots_[slot] = ++kept;
  }
  expansion.successors.count = kept;
  if (options_.max_successors == 0 || kept <= options_.max_successors) return;
  std::ranges::stable_sort(all.first(kept), {}, &Successor::count);  // The shortest goal lists stay.
  expansion.successors.count = options_.max_successors;
  expansion.pruned.truncated = 1;
  expansion.pruned.dropped = kept - options_.max_successors;
}

ROLLICK_FLATTEN void Resolver::expand(std::span<const Derivation> batch) {
  Zone zone(Activity::env, "look-up");
  expansions_.clear();
  for (const Derivation& derivation : batch) expansions_.push_back({select(derivation.path.back().atoms())});

  zone.next(Activity::env, "unification");
  successors_.clear();
  atoms_used_ = 0;
  for (std::size_t i = 0; i < batch.size(); ++i) unify(batch[i], expansions_[i]);

  zone.next(Activity::env, "look-up");
  for (const Atom& goal : std::span(atoms_).first(atoms_used_)) {
    for (const Term term : goal.terms) graph_.train.prefetch_edges(std::max(term, 0));
  }
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (Successor& successor :
         std::span(successors_).subspan(expansions_[i].successors.first, expansions_[i].successors.count))
      successor.count = discharge({atoms_.data() + successor.first, successor.count}, batch[i].hidden);
  }

  zone.next(Activity::env, "hashing");
  for (Successor& successor : successors_) successor.hash = hash_of_goals(atoms(successor));

  zone.next(Activity::env, "deduplication");
  for (std::size_t i = 0; i < batch.size(); ++i) deduplicate(batch[i], expansions_[i]);
}

// From the last step back: the values of a goal list's variables give those of the list before it.
Proof Resolver::proof_of(const Derivation& derivation) const {
  std::map<Atom, Proof> proved;
  const auto proof_for = [&](const Atom& atom) {
    const auto found = proved.find(atom);
    return found == proved.end() || (atom != derivation.hidden && graph_.train.contains(atom)) ? Proof{atom}
                                                                                               : found->second;
  };
  std::array<Term, max_variables> later{};
  for (std::size_t step = derivation.depth(); step > 0; --step) {
    const Goals& before = derivation.path[step - 1];
    const Goals& after = derivation.path[step];
    const std::size_t selected = select(before.atoms());
    std::array<Term, max_variables> values{};
    for_each_resolvent(before, selected, derivation.hidden, [&](std::uint32_t clause, const Unifier& unifier) {
      std::array<Atom, 2 * max_atoms> room;
      std::span<Atom> goals(room.data(), write_resolvent(before, selected, clause, unifier, room.data()));
      goals = goals.first(discharge(goals, derivation.hidden));
      if (clause != after.clause || goals.size() != after.count) return;
      const Renaming renaming = normalize_goals(goals, options_.leftmost);
      if (!std::ranges::equal(goals, after.atoms())) return;
      for (std::size_t old = 0; old < values.size(); ++old) {
        const Term term = unifier.apply(variable(old));
        values[old] = is_variable(term) ? later[number_of(renaming[number_of(term)])] : term;
      }
    });
    const auto ground = [&values](Atom atom) {
      for (Term& term : atom.terms) term = is_variable(term) ? values[number_of(term)] : term;
      return atom;
    };
    later = values;
    if (after.clause > graph_.rules.size()) continue;
    Proof proof{ground(before.room[selected]), after.clause - 1};
    for (const Atom& premise : graph_.rules[after.clause - 1].body)
      proof.premises.push_back(proof_for(ground(premise)));
    proved.emplace(proof.atom, proof);
  }
  return proof_for(derivation.query());
}

}  // namespace rollick::logic
