#include "domains/proofs/logic/facts.h"

#include <numeric>

namespace rollick::logic {
namespace {

/// A stable counting sort. Returns where each key starts.
template <typename Key>
std::vector<std::size_t> sort_by(std::vector<Atom>& atoms, std::size_t keys, const Key& key) {
  std::vector<std::size_t> starts(keys + 2);
  for (const Atom& atom : atoms) ++starts[number_of(key(atom)) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Atom> sorted(atoms.size());
  for (const Atom& atom : atoms) sorted[starts[number_of(key(atom)) + 1]++] = atom;
  atoms = std::move(sorted);
  return starts;
}

}  // namespace

Facts::Facts(std::span<const Atom> atoms, std::size_t entities, std::size_t relations)
    : grades_are_exact_(relations <= 32), atoms_(atoms.begin(), atoms.end()), lists_(2 * entities + 1) {
  sort_by(atoms_, entities, [](const Atom& atom) { return atom.terms[1]; });
  sort_by(atoms_, entities, [](const Atom& atom) { return atom.terms[0]; });
  const auto relation_of = [](const Atom& atom) { return atom.relation; };
  sort_by(atoms_, relations, relation_of);
  atoms_.erase(std::unique(atoms_.begin(), atoms_.end()), atoms_.end());
  relation_starts_ = sort_by(atoms_, relations, relation_of);

  for (const Atom& atom : atoms_) {
    for (const std::size_t side : {0U, 1U}) ++lists_[2 * number_of(atom.terms[side]) + side].start;
  }
  for (std::size_t i = 1; i < lists_.size(); ++i) lists_[i].start += lists_[i - 1].start;
  // Each list fills from its end, which leaves the list sorted and its start in place.
  edges_.resize(2 * atoms_.size());
  for (std::size_t i = atoms_.size(); i-- > 0;) {
    const Atom& atom = atoms_[i];
    for (const std::size_t side : {0U, 1U})
      edges_[--lists_[2 * number_of(atom.terms[side]) + side].start] = {atom.relation, atom.terms[1 - side]};
  }
  note_grades();
  filter_.resize(atoms_.size() / 4 + 1);
  for (const Atom& atom : atoms_) {
    const auto [word, bits] = filter_bits(atom);
    filter_[word] |= bits;
  }
}

bool Facts::is_among_edges(const Atom& atom) const {
  return std::ranges::binary_search(edges(atom.terms[0], 0, atom.relation), atom.terms[1], {}, &Edge::other);
}

void Facts::note_grades() {
  for (std::size_t i = 0; i + 1 < lists_.size(); ++i) {
    lists_[i].first_run = static_cast<std::uint32_t>(run_starts_.size());
    for (std::size_t first = lists_[i].start, end = first; first < lists_[i + 1].start; first = end) {
      const std::size_t relation = number_of(edges_[first].relation);
      while (end < lists_[i + 1].start && edges_[end].relation == edges_[first].relation) ++end;
      lists_[i].grades |= std::uint64_t{grade_of(end - first)} << (2 * (relation % 32));
      run_starts_.push_back(static_cast<std::uint32_t>(first));
    }
  }
  run_starts_.push_back(static_cast<std::uint32_t>(edges_.size()));
  for (Relation relation = 0; grades_are_exact_ && number_of(relation) + 2 < relation_starts_.size(); ++relation)
    lists_.back().grades |= std::uint64_t{grade_of(of(relation).size())} << 2 * relation;
}

}  // namespace rollick::logic
