#include "train/policy_series.h"

#include <fmt/format.h>

#include <map>

#include "core/text.h"

namespace rollick {
namespace {

std::string series_stem(std::int64_t steps) { return fmt::format("step-{:012}", steps); }

std::map<std::int64_t, Path> series_by_steps(const Path& folder) {
  std::map<std::int64_t, Path> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string stem = entry.path().stem().string();
    const std::int64_t steps = parse_count(stem.substr(stem.find('-') + 1)).value_or(0);
    if (entry.path().filename() == series_stem(steps) + ".safetensors") found[steps] = entry.path();
  }
  return found;
}

}  // namespace

void add_to_series(const RunFiles& run, std::int64_t steps, std::string_view policy, std::string_view games) {
  constexpr std::size_t most_policies = 12;
  const auto policy_at = [&run](std::int64_t at) { return run.policies() / (series_stem(at) + ".safetensors"); };
  const auto games_at = [&run](std::int64_t at) { return run.games() / (series_stem(at) + ".txt"); };
  std::error_code ignored;  // The writes report any failure.
  for (const Path& folder : {run.policies(), run.games()}) std::filesystem::create_directory(folder, ignored);
  write_file_atomically(games_at(steps), games);
  write_file_atomically(policy_at(steps), policy);

  std::vector<std::int64_t> kept;
  for (const auto& [at, path] : series_by_steps(run.policies())) kept.push_back(at);
  if (kept.size() <= most_policies) return;
  std::size_t closest = 1;
  for (std::size_t i = 2; i + 1 < kept.size(); ++i) {
    if (kept[i + 1] - kept[i - 1] <= kept[closest + 1] - kept[closest - 1]) closest = i;
  }
  for (const Path& file : {policy_at(kept[closest]), games_at(kept[closest])}) std::filesystem::remove(file, ignored);
}

std::vector<Path> policy_series(const Path& folder) {
  std::vector<Path> paths;
  for (const auto& [steps, path] : series_by_steps(folder)) paths.push_back(path);
  return paths;
}

}  // namespace rollick
