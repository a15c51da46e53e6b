#include "domains/proofs/logic/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/bytes.h"
#include "core/hash.h"
#include "core/os/system.h"
#include "core/seeds.h"
#include "core/text.h"
#include "domains/proofs/logic/fact_files.h"
#include "domains/proofs/logic/rule_files.h"

namespace rollick::logic {
namespace {

constexpr std::size_t max_relations = 1'000'000;

/// A fact's split depends only on its names and the seed, so it does not change when the file grows or is reordered.
void split_facts(std::vector<Atom>& facts, std::uint64_t seed, Graph& graph) {
  std::sort(facts.begin(), facts.end());
  facts.erase(std::unique(facts.begin(), facts.end()), facts.end());
  std::erase_if(facts, [&](const Atom& fact) {
    const int tenth = generator(seed, hash_of(graph.names.text(fact)), Purpose::splitting).below(10);
    if (tenth < 2) (tenth == 0 ? graph.valid : graph.test).push_back(fact);
    return tenth < 2;
  });
}

std::vector<Atom> without_repeats(std::vector<Atom> atoms) {
  std::set<Atom> seen;
  std::erase_if(atoms, [&seen](const Atom& atom) { return !seen.insert(atom).second; });
  return atoms;
}

void order_relations(Graph& graph, std::vector<Atom>& facts, bool composes) {
  std::vector<std::string> sorted = graph.names.relations.names();
  if (sorted.size() > max_relations) throw InputError("a graph may have at most 1,000,000 relations");
  std::vector<Relation> numbers(sorted.size());
  std::ranges::sort(sorted);
  Symbols ordered(composes);
  for (const std::string& name : sorted) numbers[number_of(graph.names.relations.intern(name))] = ordered.intern(name);
  graph.names.relations = std::move(ordered);
  const auto renumber = [&numbers](std::span<Atom> atoms) {
    for (Atom& atom : atoms) atom.relation = numbers[number_of(atom.relation)];
  };
  for (std::vector<Atom>* atoms : {&facts, &graph.valid, &graph.test}) renumber(*atoms);
  for (Rule& rule : graph.rules) {
    renumber({&rule.head, 1});
    renumber(rule.body);
  }
}

void warn_of_empty_relation(const Graph& graph, const std::string& source) {
  for (const Rule& rule : graph.rules) {
    for (const Atom& premise : rule.body) {
      if (!graph.known.of(premise.relation).empty() || !graph.rules_for(premise.relation).empty()) continue;
      return notice(fmt::format("{}: {} has no fact and no rule, so a rule that needs it never applies", source,
                                in_quotes(graph.names.relations.name(premise.relation))));
    }
  }
}

}  // namespace

Graph::Graph(const GraphTexts& texts) : names{Symbols(texts.layout.infers), Symbols(texts.layout.infers)} {
  FactReader reader(names, texts.layout.columns, texts.layout.infers);
  std::vector<Atom> facts = reader.read(texts.train);
  valid = without_repeats(reader.read(texts.valid));
  test = without_repeats(reader.read(texts.test));
  if (texts.split_seed) split_facts(facts, *texts.split_seed, *this);
  if (facts.empty()) throw InputError(fmt::format("{} has no facts to train on", texts.train.name));
  rules = read_rules(texts.rules, names);
  for (const std::string& relation : texts.relations) names.relations.intern(relation);
  order_relations(*this, facts, texts.layout.infers);

  train = Facts(facts, names.entities.size(), names.relations.size());
  facts.insert(facts.end(), valid.begin(), valid.end());
  facts.insert(facts.end(), test.begin(), test.end());
  known = Facts(facts, names.entities.size(), names.relations.size());
  std::ranges::copy_if(rules, std::back_inserter(priors), [](const Rule& rule) { return rule.body.empty(); });
  std::erase_if(rules, [](const Rule& rule) { return rule.body.empty(); });
  set_rules(std::move(rules));
  warn_of_empty_relation(*this, texts.rules.name);
}

void Graph::set_rules(std::vector<Rule> others) {
  rules = std::move(others);
  by_head.assign(names.relations.size(), {});
  for (std::uint32_t i = 0; i < rules.size(); ++i) by_head[number_of(rules[i].head.relation)].push_back(i);
}

std::string Graph::program() const {
  std::string text = "% Relations:";
  for (const std::string& name : names.relations.names()) text += " " + written(name);
  text += "\n";
  for (const Rule& rule : rules) text += names.text(rule) + ".\n";
  return text;
}

std::uint64_t Graph::fingerprint() const {
  std::uint64_t hash = hash_of(program());
  for (const std::span<const Atom> atoms : {train.all(), std::span(valid), std::span(test)})
    hash = hash_of(bytes_of(atoms), hash);
  return hash;
}

}  // namespace rollick::logic
