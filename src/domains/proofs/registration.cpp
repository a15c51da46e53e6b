#include "domains/registration.h"

#include "bench/bench.h"
#include "commands/extensions.h"
#include "domains/proofs/commands.h"
#include "domains/proofs/env/env.h"
#include "domains/proofs/env/options.h"
#include "domains/proofs/ranker/algorithm.h"
#include "domains/proofs/ranker/model.h"
#include "envs/registry.h"
#include "train/presets.h"
#include "train/setup.h"

namespace rollick {

const EmbeddedFiles& embedded_proofs_configs();

void register_proofs() {
  register_entry(
      {proof_env_name, make_proof_builder, EnvEntry::Kind::special, "Knowledge graphs: proof, with env.graph=GRAPH"});
  register_algorithm({ranker::algorithm_name, ranker::make_algorithm});
  register_presets(embedded_proofs_configs());
  register_benchmark({"proof-steps", Benchmark::Measure::item_steps, "env.graph", "graphs/wn18rr",
                      "proof-steps needs WN18RR in $ROLLICK_DATA/graphs/wn18rr, or env.graph=GRAPH"});
  command_extensions().declarations.push_back(declare_graph_commands);
  command_extensions().eval_reports[proof_env_name] = with_rollouts;
}

}  // namespace rollick
