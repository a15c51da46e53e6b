#include "sweep/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/json.h"
#include "core/text.h"
#include "envs/registry.h"
#include "sweep/space.h"
#include "train/config_file.h"
#include "train/option_names.h"
#include "train/run_folder.h"
#include "train/stored_paths.h"

namespace rollick {

SweepPlan SweepPlan::make(const SweepRequest& request, const std::vector<Setting>& from_file) {
  if (request.env == no_env_name) throw InputError("a sweep needs an env, in which it scores its trials");
  const Setup plain(request.algorithm, request.env);
  std::vector<std::string> named = request.words;
  for (std::string& word : named)
    word = full_option_name(plain, parse_assignment(word).name) + word.substr(word.find('='));
  const SweepSpace space =
      SweepSpace::expand(named, plain.options(), request.samples, static_cast<std::uint64_t>(request.first_seed));
  if (space.points.size() * request.seeds > max_sweep_trials) {
    throw InputError(fmt::format("{} settings by {} seeds is more than the limit of {} trials", space.points.size(),
                                 request.seeds, with_commas(max_sweep_trials)));
  }
  Setup(request.algorithm, request.env).apply(parse_assignments(space.range_ends), Origin::user);
  SweepPlan plan{request.algorithm,  full_env_name(request.env), request.seeds,
                 request.first_seed, request.episodes,           {},
                 request.stops_early};
  for (const std::vector<std::string>& point : space.points) {
    std::vector<std::string> words = space.fixed;
    words.insert(words.end(), point.begin(), point.end());
    Setup setup(request.algorithm, request.env);
    setup.apply_preset(from_file);
    setup.apply(from_file, Origin::user);
    setup.apply(parse_assignments(words), Origin::user);
    setup.fit_preset_lengths();
    if (request.stops_early && !setup.run().steps && !setup.run().seconds)
      throw InputError("to stop early, a sweep needs the length of a whole trial; give --steps or --seconds");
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

bool SweepPlan::is_for(const SweepRequest& request, std::vector<Setting> from_file) const {
  if (find_setting(from_file, "version") == nullptr)
    std::ranges::copy_if(parse_config(points[0].config, sweep_name), std::inserter(from_file, from_file.begin()),
                         [](const Setting& setting) { return setting.name == "version"; });
  const SweepPlan other = make(request, from_file);
  const auto same_point = [](const SweepPoint& stored, const SweepPoint& asked) {
    const std::vector<Setting> now = parse_config(asked.config, sweep_name);
    const std::vector<Setting> then = parse_config(stored.config, sweep_name);
    const auto is_kept = [&now](const Setting& setting) {
      const Setting* found = find_setting(now, setting.name);
      return setting.name == "version" || (found != nullptr && found->items == setting.items);
    };
    // A later version has more options than the stored one.
    const bool is_earlier = !then.empty() && then[0].items != now[0].items;
    return stored.settings == asked.settings &&
           (is_earlier ? std::ranges::all_of(then, is_kept) : stored.config == asked.config);
  };
  return std::tie(algorithm, env, seeds, first_seed, episodes, stops_early) ==
             std::tie(other.algorithm, other.env, other.seeds, other.first_seed, other.episodes, other.stops_early) &&
         std::ranges::equal(points, other.points, same_point);
}

std::vector<Setting> SweepPlan::settings_of(std::size_t point) const {
  std::vector<Setting> settings = parse_config(points[point].config, sweep_name);
  if (!first_folder.empty()) relocate(settings, first_folder, folder);
  return settings;
}

std::string SweepPlan::text(const Path& home) const {
  Json json = {{"format", sweep_format.name},
               {"version", sweep_format.version},
               {"algorithm", algorithm},
               {"env", env},
               {"seeds", seeds},
               {"first_seed", first_seed},
               {"episodes", episodes},
               {"stops_early", stops_early},
               {"first_folder", real_folder(home).string()}};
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
    SweepPlan plan{json.at("algorithm"),
                   json.at("env"),
                   json.at("seeds"),
                   json.at("first_seed"),
                   json.at("episodes"),
                   {},
                   json.value("stops_early", false)};
    plan.first_folder = json.value("first_folder", "");
    plan.folder = path.parent_path();
    if (!plan.first_folder.empty()) plan.env = relocated_env(plan.env, plan.first_folder, plan.folder);
    for (const Json& point : json.at("points"))
      plan.points.push_back({point.at("settings"), point.at("config"), point.at("env_identity")});
    if (plan.seeds <= max_sweep_trials && plan.trials() >= 1 && plan.trials() <= max_sweep_trials) return plan;
  } catch (const Json::exception&) {
    // Reported below.
  }
  throw InputError(fmt::format("{} is damaged", path.string()));
}

}  // namespace rollick
