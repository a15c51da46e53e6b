#pragma once

#include <memory>
#include <string>

#include "core/options.h"
#include "domains/proofs/logic/resolver.h"

namespace rollick {

inline constexpr const char* proof_env_name = "proof";

struct ProofOptions {
  std::string graph = logic::demo_graph;
  std::string rules{};
  std::int64_t split_seed = 0;
  std::string columns{};
  bool infers_layout = true;
  std::size_t max_rules = 16;
  std::size_t rerank = 16;
  std::string select = "most-bound";
  std::size_t max_depth = 8;
  logic::ResolverOptions limits{};
  double corrupted = 0.5;
  double near = 0.5;
  double penalty = 1;

  void declare(Options& options);
  void declare_graph(Options& options);  ///< Only those that say where the facts are.
  logic::ResolverOptions resolver() const;

  /// With the rules of a policy's `program`, or else those of the files. These throw InputError.
  std::shared_ptr<const logic::Graph> load(const std::string& program = {}) const;

  /// With no rules. If any `relations` are given, in order, it has just those.
  std::shared_ptr<const logic::Graph> load_facts(const std::vector<std::string>& relations = {}) const;

  /// The graph with only the rules that `max_rules` makes actions.
  std::shared_ptr<const logic::Graph> with_acting_rules(std::shared_ptr<const logic::Graph> all) const;

 private:
  logic::GraphTexts read_files(bool with_rules) const;
};

}  // namespace rollick
