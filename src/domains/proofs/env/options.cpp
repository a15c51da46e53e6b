#include "domains/proofs/env/options.h"

#include <fmt/format.h>

#include <cmath>

#include "core/text.h"
#include "domains/proofs/logic/prover.h"

namespace rollick {

void ProofOptions::declare_graph(Options& options) {
  options.add_path("env.graph", graph, {logic::demo_graph},
                   "Proofs: a folder with train.txt and rules.txt, or a file of triples.");
  options.add("env.split_seed", split_seed, {0},
              "Proofs: it splits a lone file of triples into train, valid and test.");
  options.add("env.columns", columns,
              "Proofs: the columns of the files of facts, such as head,tail,relation; others are label or skip. "
              "Unset: by the header or the data.");
  options.add("env.infer_layout", infers_layout,
              "Proofs: work out the splits' files, the columns and the comments from the data. Version 1 did not.");
}

void ProofOptions::declare(Options& options) {
  declare_graph(options);
  options.add_path("env.rules", rules, {}, "Proofs: a file of rules, in place of the graph's rules.txt.");
  options.add(
      "env.max_rules", max_rules, {0, 1e6},
      "Proofs: with over 200 rules, only this many of the most useful for each relation are actions; 0 for all.");
  options.add("env.rerank", rerank, {0, 1e6},
              "Proofs: in a ranking, the policy reorders this many of the rules' best answers; 0 to score all answers "
              "by the policy alone.");
  options.add("env.select", select, {"most-bound", "leftmost"}, "Proofs: the goal that is resolved next.");
  options.add("env.max_depth", max_depth, {1, 64}, "Proofs: the most steps of resolution.");
  options.add("env.max_goals", limits.max_goals, {1, logic::max_atoms},
              "Proofs: a successor with more goals is left out.");
  options.add("env.max_successors", limits.max_successors, {0, 1e7},
              "Proofs: only this many successors are kept, those with the fewest goals; 0 for all.");
  options.add("env.prune_seen", limits.prune_seen, "Proofs: leave out a successor that the episode has been at.");
  options.add("env.corrupted", corrupted, {0, 1}, "Proofs: the share of queries that are false.");
  options.add("env.near", near, {0, 1},
              "Proofs: the share of those whose wrong entity is a few facts from the other, and not just any.");
  options.add("env.penalty", penalty, {0, 1e6}, "Proofs: what proving a false query costs. A true one pays 1.");
  options.assign_role(Role::kept_file, {"env.rules"});
}

logic::ResolverOptions ProofOptions::resolver() const {
  logic::ResolverOptions all = limits;
  all.leftmost = select == "leftmost";
  return all;
}

logic::GraphTexts ProofOptions::read_files(bool with_rules) const {
  const logic::GraphLayout layout{columns.empty() ? std::vector<std::string>() : split_at_commas(columns),
                                  infers_layout};
  return logic::read_graph_files(graph, layout, static_cast<std::uint64_t>(split_seed), with_rules);
}

std::shared_ptr<const logic::Graph> ProofOptions::load_facts(const std::vector<std::string>& relations) const {
  logic::GraphTexts texts = read_files(false);
  texts.relations = relations;
  auto loaded = std::make_shared<logic::Graph>(texts);
  for (const std::string& name : loaded->names.relations.names()) {
    if (!relations.empty() && !std::ranges::binary_search(relations, name))
      throw InputError(
          fmt::format("{} has the relation {}, which the policy was not trained with", graph, in_quotes(name)));
  }
  return loaded;
}

std::shared_ptr<const logic::Graph> ProofOptions::with_acting_rules(std::shared_ptr<const logic::Graph> all) const {
  const auto is_few = [this](const std::vector<std::uint32_t>& of_relation) { return of_relation.size() <= max_rules; };
  if (max_rules == 0 || !all->has_many_rules() || std::ranges::all_of(all->by_head, is_few)) return all;
  const std::vector<float> weights = logic::rule_weights(*all);
  const auto use_of = [&](std::uint32_t number) {
    const logic::Rule& rule = all->rules[number];
    const double support = rule.counts ? static_cast<double>(rule.counts->support) : 1;
    return std::pair(rule.head.constants() == 0, weights[number] * std::sqrt(support));
  };
  std::vector<logic::Rule> kept;
  for (std::vector<std::uint32_t> numbers : all->by_head) {
    std::ranges::stable_sort(numbers, std::greater(), use_of);
    for (std::size_t i = 0; i < std::min(numbers.size(), max_rules); ++i) kept.push_back(all->rules[numbers[i]]);
  }
  auto fewer = std::make_shared<logic::Graph>(*all);
  fewer->set_rules(std::move(kept));
  fewer->priors = {};
  return fewer;
}

std::shared_ptr<const logic::Graph> ProofOptions::load(const std::string& program) const {
  logic::GraphTexts texts = read_files(program.empty() && rules.empty());
  if (!program.empty()) {
    texts.rules = {"the policy's rules", program};
  } else if (!rules.empty()) {
    texts.rules = logic::read_source(rules);
  }
  auto loaded = std::make_shared<logic::Graph>(texts);
  if (loaded->rules.empty())
    throw InputError(
        fmt::format("{} has no rules; 'rollick mine {} --out FILE' finds some, and env.rules=FILE uses them",
                    rules.empty() ? graph : rules, shell_word(graph)));
  if (!program.empty() && loaded->program() != program)
    throw InputError(fmt::format("{} has other relations than the policy was trained with", graph));
  return loaded;
}

}  // namespace rollick
