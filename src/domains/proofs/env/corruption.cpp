#include "domains/proofs/env/corruption.h"

namespace rollick {
namespace {

logic::Term random_walk(const logic::Facts& facts, logic::Term at, Random& random) {
  for (int steps = 2 + random.below(2); steps > 0; --steps) {
    const std::span out = facts.edges(at, 0);
    const std::span in = facts.edges(at, 1);
    if (out.empty() && in.empty()) break;
    const auto drawn = static_cast<std::size_t>(random.below(static_cast<int>(out.size() + in.size())));
    at = drawn < out.size() ? out[drawn].other : in[drawn - out.size()].other;
  }
  return at;
}

}  // namespace

std::optional<logic::Atom> Corrupter::corrupt(const logic::Atom& fact, bool near, Random& random) const {
  constexpr int walks = 3;
  for (int draw = 0; draw < 50; ++draw) {
    const auto side = static_cast<std::size_t>(random.below(2));
    const logic::Term kept = fact.terms[1 - side];
    const logic::Term other =
        near && draw < walks ? random_walk(train, kept, random) : random.below(static_cast<int>(entities));
    if (other != kept && !filter.contains(fact.with(side, other))) return fact.with(side, other);
  }
  return std::nullopt;
}

}  // namespace rollick
