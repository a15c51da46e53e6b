#include <fmt/core.h>

#include <algorithm>

#include "core/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "evaluate/episodes.h"
#include "rollick/train.h"
#include "run/run_folder.h"
#include "run/setup.h"

namespace rollick {

Evaluation evaluate(const EvaluateOptions& options) {
  const std::int64_t episodes = read_count("episodes", std::to_string(options.episodes), {1, 1e7});
  const Path path = policy_path(options.run);
  const Policy policy = read_policy(path);
  const std::vector<std::string> known = env_names();
  if (std::find(known.begin(), known.end(), policy.env) == known.end()) {
    throw InputError(
        fmt::format("{} was trained on {}, which is not built in; evaluate it from the program that registers that env",
                    path.string(), in_quotes(policy.env)));
  }
  Setup setup(policy.algorithm, policy.env);
  setup.apply(parse_toml(policy.options, path.string()), Origin::user);
  setup.apply({{"run.seed", {std::to_string(options.seed)}, false, {}},
               {"run.threads", {std::to_string(options.threads)}, false, {}},
               {"run.device", {options.device}, false, {}}},
              Origin::user);
  policy.check_fits(setup.env().info().spec, policy.env, path.string());

  ThreadPool threads(setup.threads());
  const EpisodePlan plan{.episodes = static_cast<std::size_t>(episodes),
                         .seed = static_cast<std::uint64_t>(options.seed),
                         .purpose = Purpose::test_envs,
                         .stochastic = options.stochastic,
                         .max_steps = setup.eval().max_steps};
  return play_episodes(policy, setup.env(), plan, threads);
}

}  // namespace rollick
