#include "sweep/plan.h"

#include <fmt/core.h>

#include "core/json.h"
#include "core/text.h"
#include "envs/registry.h"
#include "sweep/space.h"
#include "train/config_file.h"

namespace rollick {

SweepPlan SweepPlan::make(const SweepRequest& request) {
  const SweepSpace space = SweepSpace::expand(request.words, Setup(request.algorithm, request.env).options(),
                                              request.samples, static_cast<std::uint64_t>(request.first_seed));
  if (space.points.size() * request.seeds > max_sweep_trials) {
    throw InputError(fmt::format("{} settings by {} seeds is more than the limit of {} trials", space.points.size(),
                                 request.seeds, with_commas(max_sweep_trials)));
  }
  Setup(request.algorithm, request.env).apply(parse_assignments(space.range_ends), Origin::user);
  const std::vector<Setting> from_file = request.config.empty() ? std::vector<Setting>() : read_config(request.config);
  SweepPlan plan{request.algorithm, full_env_name(request.env), request.seeds, request.first_seed, request.episodes};
  for (const std::vector<std::string>& point : space.points) {
    std::vector<std::string> words = space.fixed;
    words.insert(words.end(), point.begin(), point.end());
    Setup setup(request.algorithm, request.env);
    setup.apply_preset();
    setup.apply(from_file, Origin::user);
    setup.apply(parse_assignments(words), Origin::user);
    setup.give_each_agent_its_steps();
    const auto wanted = [&setup](const std::string& name) {
      // Options that are left out can still be overridden: the network by run.init's, and the minibatch by a smaller
      // rollout.
      const bool gives_way =
          (name.starts_with("network.") && !setup.run().init.empty()) || name.ends_with(".minibatch");
      return name != "run.seed" && name != "run.threads" && (!gives_way || setup.options().set_by_user(name));
    };
    plan.points.push_back(
        {point, fmt::format("version = {}\n{}", config_format.version, setup.options().to_toml(wanted))});
  }
  return plan;
}

std::string SweepPlan::text() const {
  Json json = {{"format", sweep_format.name},
               {"version", sweep_format.version},
               {"algorithm", algorithm},
               {"env", env},
               {"seeds", seeds},
               {"first_seed", first_seed},
               {"episodes", episodes}};
  for (const SweepPoint& point : points)
    json["points"].push_back(
        {{"settings", point.settings}, {"config", point.config}, {"env_identity", point.env_identity}});
  return to_text(json) + "\n";
}

SweepPlan SweepPlan::read(const Path& path) {
  const std::string text = read_file(path, 1'000'000'000);
  try {
    const Json json = parse_json(text);
    const std::int64_t version = json.at("version");
    if (version > sweep_format.version) throw NewerFormat(path.string(), sweep_format, version);
    SweepPlan plan{json.at("algorithm"), json.at("env"), json.at("seeds"), json.at("first_seed"), json.at("episodes")};
    for (const Json& point : json.at("points"))
      plan.points.push_back({point.at("settings"), point.at("config"), point.at("env_identity")});
    if (plan.seeds <= max_sweep_trials && plan.trials() >= 1 && plan.trials() <= max_sweep_trials) return plan;
  } catch (const Json::exception&) {
    // Reported below.
  }
  throw InputError(fmt::format("{} is damaged", path.string()));
}

}  // namespace rollick
