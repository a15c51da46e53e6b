#pragma once

// Logic programs, and the plainest ways to solve them and to check a proof.

#include <fmt/format.h>

#include <map>
#include <string>

#include "domains/proofs/logic/graph.h"
#include "domains/proofs/logic/proof.h"
#include "rollick/random.h"

namespace rollick::logic {

inline Graph graph_of(const std::string& facts, const std::string& rules, const std::string& test = {}) {
  return Graph({{"facts", facts}, {}, {"test", test}, {"rules", rules}});
}

/// Facts over three relations, some of which have one entity on both sides.
inline std::string random_facts(int count, int entities, std::uint64_t seed) {
  Random random(seed);
  std::string facts;
  for (int i = 0; i < count; ++i) {
    const std::array drawn{random.below(3), random.below(entities), random.below(entities)};
    facts += fmt::format("r{}(e{},e{})\n", drawn[0], drawn[1], drawn[2]);
  }
  return facts;
}

/// Over three relations and five entities, with recursion, repeated variables, constants and unconnected goals.
inline Graph random_program(std::uint64_t seed) {
  Random random(seed);
  std::string facts = "r0(e0,e1).\nr1(e2,e3).\nr2(e4,e4).\n";
  for (int i = random.below(8); i > 0; --i) {
    const std::array drawn{random.below(3), random.below(5), random.below(5)};
    facts += fmt::format("r{}(e{},e{}).\n", drawn[0], drawn[1], drawn[2]);
  }
  std::string rules;
  for (int i = 1 + random.below(4); i > 0; --i) {
    std::vector<std::string> terms;
    std::string body;
    for (int atoms = 1 + random.below(3); atoms > 0; --atoms) {
      for (int side = 0; side < 2; ++side)
        terms.push_back(random.below(7) == 0 ? fmt::format("e{}", random.below(5))
                                             : fmt::format("V{}", random.below(4)));
      body +=
          fmt::format("r{}({},{}){}", random.below(3), terms[terms.size() - 2], terms.back(), atoms > 1 ? ", " : ".\n");
    }
    const auto any = [&] { return terms[static_cast<std::size_t>(random.below(static_cast<int>(terms.size())))]; };
    const std::array head{any(), any()};
    rules += fmt::format("r{}({},{}) :- {}", random.below(3), head[0], head[1], body);
  }
  return graph_of(facts, rules);
}

/// Every atom with a proof within `height`, and its least height. It tries every value of each of four variables.
inline std::map<Atom, int> bottom_up(const Graph& graph, int height) {
  std::map<Atom, int> known;
  for (const Atom& fact : graph.train.all()) known[fact] = 0;
  const auto count = static_cast<int>(graph.names.entities.size());
  for (int level = 1; level <= height; ++level) {
    const std::map<Atom, int> before = known;
    for (const Rule& rule : graph.rules) {
      for (int code = 0; code < count * count * count * count; ++code) {
        const std::array values{code % count, code / count % count, code / count / count % count,
                                code / count / count / count};
        const auto ground = [&](Atom atom) {
          for (Term& term : atom.terms)
            term = is_variable(term) ? values.at(number_of(term) - first_rule_variable) : term;
          return atom;
        };
        if (std::ranges::all_of(rule.body, [&](const Atom& atom) { return before.contains(ground(atom)); }))
          known.emplace(ground(rule.head), level);
      }
    }
  }
  return known;
}

inline bool is_valid(const Proof& proof, const Graph& graph, const Atom& hidden = {}) {
  if (!proof.rule)
    return proof.premises.empty() && proof.atom != hidden && std::ranges::count(graph.train.all(), proof.atom) == 1;
  const Rule& rule = graph.rules.at(*proof.rule);
  std::map<Term, Term> values;
  const auto is_instance = [&values](const Atom& general, const Atom& ground) {
    bool fits = general.relation == ground.relation && ground.is_ground();
    for (const std::size_t side : {0U, 1U}) {
      const Term term = general.terms[side];
      fits = fits &&
             ground.terms[side] == (is_variable(term) ? values.emplace(term, ground.terms[side]).first->second : term);
    }
    return fits;
  };
  bool valid = is_instance(rule.head, proof.atom) && proof.premises.size() == rule.body.size();
  for (std::size_t i = 0; valid && i < rule.body.size(); ++i)
    valid = is_instance(rule.body[i], proof.premises[i].atom) && is_valid(proof.premises[i], graph, hidden);
  return valid;
}

inline std::vector<Atom> ground_atoms(const Graph& graph) {
  std::vector<Atom> all;
  for (Relation relation = 0; number_of(relation) < graph.names.relations.size(); ++relation) {
    for (Term head = 0; number_of(head) < graph.names.entities.size(); ++head) {
      for (Term tail = 0; number_of(tail) < graph.names.entities.size(); ++tail)
        all.push_back({relation, {head, tail}});
    }
  }
  return all;
}

}  // namespace rollick::logic
