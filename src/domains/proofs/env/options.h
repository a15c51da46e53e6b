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
  std::string select = "most-bound";
  std::size_t max_depth = 8;
  logic::ResolverOptions limits{};
  double corrupted = 0.5;
  double near = 0.5;
  double penalty = 1;

  void declare(Options& options);
  logic::ResolverOptions resolver() const;

  /// With the rules of a policy's `program`, or else those of the files. Both throw InputError.
  std::shared_ptr<const logic::Graph> load(const std::string& program = {}) const;
  std::shared_ptr<const logic::Graph> load_facts() const;

 private:
  logic::GraphTexts read_files(bool with_rules) const;
};

}  // namespace rollick
