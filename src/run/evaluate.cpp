#include "core/system.h"
#include "evaluate/episodes.h"
#include "rollick/train.h"
#include "run/config_file.h"
#include "run/run_folder.h"

namespace rollick {

Evaluation evaluate(const EvaluateOptions& options) {
  const std::int64_t episodes = read_count("episodes", std::to_string(options.episodes), {1, 1e7});
  const Path path = policy_path(options.run);
  const Policy policy = read_policy(path);
  if (options.stochastic && policy.network.is_table())
    throw InputError("a table holds values, not probabilities, so it has no stochastic actions");
  const std::unique_ptr<Setup> setup = setup_of(policy, path.string());
  setup->apply({{"run.seed", {std::to_string(options.seed)}, false, {}},
                {"run.threads", {std::to_string(options.threads)}, false, {}},
                {"run.device", {options.device}, false, {}}},
               Origin::user);

  ThreadPool threads(options.threads > 0 ? setup->threads() : usable_cores());
  const EpisodePlan plan{.episodes = static_cast<std::size_t>(episodes),
                         .seed = static_cast<std::uint64_t>(options.seed),
                         .purpose = Purpose::test_envs,
                         .stochastic = options.stochastic,
                         .max_steps = setup->eval().max_steps};
  return play_episodes(policy, setup->env(), plan, threads);
}

}  // namespace rollick
