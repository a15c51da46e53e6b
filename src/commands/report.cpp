#include "commands/report.h"

#include <fmt/format.h>

#include <set>

#include "commands/stored_policy.h"
#include "core/os/system.h"
#include "report/grid_view.h"
#include "train/config_file.h"
#include "train/run_folder.h"

namespace rollick {
namespace {

constexpr std::size_t max_heat_maps = 6;

/// From the last policy, so a run in progress has one too.
std::string heat_map_of(const RunFiles& files) {
  if (!std::filesystem::exists(files.policy())) return "null";
  try {
    const StoredPolicy stored = StoredPolicy::read_any(files.policy());
    const Policy& policy = stored.policy;
    if (policy.env_data.empty() || !policy.arrays.empty() || !policy.network.is_table()) return "null";
    const std::unique_ptr<Setup> setup = stored.setup();
    return setup->env().grid() != nullptr ? heat_map_json(*setup->env().grid(), policy.parameters, 64) : "null";
  } catch (const InputError& error) {
    notice(fmt::format("{}; the report has no heat map", error.what()));
    return "null";
  }
}

std::string name_of(const Path& run) {
  const Path path = std::filesystem::absolute(run).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

}  // namespace

void check_page_path(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return;
  const bool page = path.extension() == ".html" || path.extension() == ".htm";
  if (std::filesystem::is_regular_file(path, ignored) && (page || std::filesystem::is_empty(path, ignored))) return;
  throw InputError(fmt::format("{} exists and is not an .html file; choose another --out", path.string()));
}

Path write_report(const std::vector<Path>& runs, const Path& out, const std::vector<ReportTable>& tables) {
  std::vector<RunFiles> distinct;
  std::set<Path> seen;
  std::multiset<std::string> names;
  for (const Path& run : runs) {
    if (runs.size() > 1 && is_sweep(run)) {
      notice(fmt::format("{} is a sweep, with its own report.html, so it is left out", run.string()));
      continue;
    }
    RunFiles files = RunFiles::find(run);
    if (!seen.insert(std::filesystem::canonical(run)).second) continue;
    names.insert(name_of(run));
    distinct.push_back(std::move(files));
  }
  if (distinct.empty()) throw InputError("there is no run to report on");
  Path path = out.empty() ? (distinct.size() == 1 ? distinct[0].path() : Path()) / "report.html" : out;
  check_page_path(path);

  std::vector<ReportedRun> reported;
  for (const RunFiles& files : distinct) {
    const std::string name =
        name_of(files.path());  // The page is for sending on, so it shows no more of a path than it must.
    reported.push_back({names.count(name) == 1 ? name : files.path().string(), read_config(files.config()),
                        files.metrics(), files.profile()});
    std::erase_if(reported.back().options, [](const Setting& setting) { return setting.name == "version"; });
    const Setting* algorithm = find_setting(reported.back().options, "run.algorithm");
    // A sweep's runs come best first, and one picture of the winner is enough.
    if (algorithm == nullptr || algorithm->items != std::vector<std::string>{"q-learning"} ||
        reported.size() > (tables.empty() ? max_heat_maps : 1))
      continue;
    reported.back().grid = heat_map_of(files);
  }
  write_chosen_file(path, html_report(reported, tables));
  return path;
}

}  // namespace rollick
