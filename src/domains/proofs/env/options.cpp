#include "domains/proofs/env/options.h"

#include <fmt/format.h>

#include "core/text.h"

namespace rollick {

void ProofOptions::declare(Options& options) {
  options.add_path("env.graph", graph, {logic::demo_graph},
                   "Proofs: a folder with train.txt and rules.txt, or a file of triples.");
  options.add_path("env.rules", rules, {}, "Proofs: a file of rules, in place of the graph's rules.txt.");
  options.add("env.split_seed", split_seed, {0},
              "Proofs: it splits a lone file of triples into train, valid and test.");
  options.add("env.columns", columns,
              "Proofs: the columns of the files of facts, such as head,tail,relation; others are label or skip. "
              "Unset: by the header or the data.");
  options.add("env.infer_layout", infers_layout,
              "Proofs: work out the splits' files, the columns and the comments from the data. Version 1 did not.");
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

std::shared_ptr<const logic::Graph> ProofOptions::load_facts() const {
  return std::make_shared<logic::Graph>(read_files(false));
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
