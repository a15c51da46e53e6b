#include "commands/collect.h"

#include <fmt/format.h>

#include "commands/stored_policy.h"
#include "learn/collect/logging.h"
#include "train/data.h"

namespace rollick {

Collected collect(const CollectRequest& request) {
  const DataHost& host = data_host("collect");
  const std::string out = request.out.string();
  if (request.out.extension() != ".npz")
    throw InputError(fmt::format("--out takes a name that ends in .npz, not {}", out));
  std::error_code ignored;
  if (std::filesystem::exists(request.out, ignored)) throw InputError(fmt::format("{} already exists", out));
  if (!std::filesystem::is_directory(std::filesystem::absolute(request.out).parent_path(), ignored))
    throw InputError(fmt::format("the folder of {} does not exist", out));

  const auto log_in = [&](const EnvSource& env, const Policy* policy, std::int64_t max_steps) {
    const LoggedSteps steps =
        log_episodes(env, {policy, request.stochastic}, request.episodes, request.seed, max_steps);
    host.write(request.out, env.info(), steps);
    double total = 0;
    for (std::size_t i = 0; i < steps.count(); ++i) total += steps.row(i)[steps.columns.reward];
    return Collected{env.info().name, steps.count(), total / static_cast<double>(request.episodes)};
  };
  if (request.run == "random") {
    if (!request.env) throw InputError("a random player needs --env");
    return log_in(ConfiguredEnv(*request.env, request.given).source(), nullptr, EvalOptions().max_steps);
  }
  const StoredPolicy stored = StoredPolicy::read(request.run);
  if (request.stochastic) stored.policy.require_probabilities();
  const std::unique_ptr<Setup> setup = stored.setup(request.env, request.given);
  return log_in(setup->env(), &stored.policy, setup->eval().max_steps);
}

}  // namespace rollick
