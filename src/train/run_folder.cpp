#include "train/run_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "core/text.h"
#include "policy/policy.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr const char* best_name = "best.safetensors";
constexpr const char* metrics_name = "metrics.jsonl";
constexpr const char* checkpoints_name = "checkpoints";
constexpr const char* profile_name = "profile.json";
constexpr const char* trace_name = "trace.json";
constexpr const char* folded_name = "profile.folded";

constexpr std::array own_names{config_name,      last_policy_name, best_name,  metrics_name,
                               checkpoints_name, profile_name,     trace_name, folded_name,
                               initial_name,     sweep_name,       solve_name};

bool is_there(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Path fresh_folder(const std::string& name) {
  for (int number = 1;; ++number) {
    Path path = Path("runs") / fmt::format("{}-{}", name, number);
    if (!is_there(path) && make_folder(path)) return path;
  }
}

void require_no_search(const Path& path) {
  if (is_unfinished_solve(path))
    throw InputError(
        fmt::format("solve has not ended in {}; 'rollick resume {}' goes on with it, as does the same call",
                    path.string(), shell_word(path.string())));
  if (is_sweep(path))
    throw InputError(fmt::format("{} is a sweep, with its own report.html; its runs are in {}", path.string(),
                                 (path / "trials").string()));
}

void require_no_run(const Path& path) {
  for (const char* name : own_names) {
    if (!is_there(path / name)) continue;
    throw InputError(
        fmt::format("{} already holds a run (it has {}); continue it with 'rollick resume', or choose another --out",
                    path.string(), name));
  }
}

}  // namespace

bool is_sweep(const Path& folder) { return is_there(folder / sweep_name); }

bool is_unfinished_solve(const Path& folder) {
  return is_there(folder / solve_name) && !is_there(folder / config_name);
}

ClaimedFolder claim_folder(const Path& path, const std::string& name, const char* file, const FirstText& text) {
  if (!path.empty()) {
    require_no_run(path);
    make_folder(path);
  }
  const Path chosen = path.empty() ? fresh_folder(name) : path;
  ClaimedFolder folder{chosen, FolderLock(chosen)};
  require_no_run(chosen);  // Another process may have been there before the lock was ours.
  write_chosen_file(chosen / file, text(chosen));
  return folder;
}

RunFolder RunFolder::create(const Path& path, const std::string& name, const FirstText& config) {
  return RunFolder(claim_folder(path, name, config_name, config));
}

RunFolder RunFolder::open(const Path& path) {
  RunFolder folder({path, FolderLock(find(path).path())});
  for (const Path& each : {path, folder.roles(), folder.policies(), folder.games(), folder.checkpoints()})
    remove_torn_files(each);
  return folder;
}

bool RunFiles::owns(const Path& file) {
  std::error_code ignored;
  const Path folder =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored).parent_path(), ignored);
  if (folder.filename() == checkpoints_name) return exist_in(folder.parent_path());
  return exist_in(folder) && std::find(own_names.begin(), own_names.end(), file.filename()) != own_names.end();
}

bool RunFiles::exist_in(const Path& path) { return is_there(path / config_name); }

RunFiles RunFiles::find(const Path& path) {
  require_no_search(path);
  if (!is_there(path)) throw InputError(fmt::format("there is no run folder {}", path.string()));
  if (!is_folder(path)) {
    throw InputError(
        fmt::format("{} is a file, not a run folder; 'rollick train --init' starts from a policy file", path.string()));
  }
  if (!is_there(path / config_name))
    throw InputError(fmt::format("{} is not a run folder: it has no {}", path.string(), config_name));
  return RunFiles(path);
}

Path RunFiles::config() const { return path_ / config_name; }
Path RunFiles::policy() const { return path_ / last_policy_name; }
Path RunFiles::best_policy() const { return path_ / best_name; }
Path RunFiles::metrics() const { return path_ / metrics_name; }
Path RunFiles::checkpoints() const { return path_ / checkpoints_name; }
Path RunFiles::profile() const { return path_ / profile_name; }
Path RunFiles::trace() const { return path_ / trace_name; }
Path RunFiles::folded_stacks() const { return path_ / folded_name; }

void RunFolder::copy_history_from(const RunFiles& other) const {
  for (const auto& entry : std::filesystem::directory_iterator(other.path())) {
    const Path name = entry.path().filename();
    if (name != metrics().filename() && name != initial_name && !name.string().starts_with("events.out.tfevents."))
      continue;
    std::error_code error;
    if (!std::filesystem::copy_file(entry.path(), path() / name, error))
      throw Error(fmt::format("cannot write {}: {}", (path() / name).string(), error.message()));
  }
}

Path policy_path(const Path& run) {
  if (!is_there(run)) throw InputError(fmt::format("there is no run folder or policy file {}", run.string()));
  if (!is_folder(run)) return run;
  require_no_search(run);
  if (is_there(run / last_policy_name)) return run / last_policy_name;
  if (!is_there(run / config_name))
    throw InputError(fmt::format("{} is not a run folder: it has no {}", run.string(), last_policy_name));
  throw InputError(fmt::format("{} has no {} yet; if the run has stopped, 'rollick resume {}' writes it", run.string(),
                               last_policy_name, shell_word(run.string())));
}

}  // namespace rollick
