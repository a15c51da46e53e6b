#include "train/checkpoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <system_error>
#include <vector>

#include "core/os/system.h"
#include "train/segments.h"

namespace rollick {
namespace {

constexpr std::size_t kept_checkpoints = 3;

/// Newest first: names pad their numbers, so they sort by step.
std::vector<Path> files_ending(const Path& folder, std::string_view ending, std::string_view start = "step-") {
  std::vector<Path> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(start) && name.ends_with(ending)) paths.push_back(entry.path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw InputError(fmt::format("cannot read {}: {}", folder.string(), error.message()));
  }
  std::sort(paths.begin(), paths.end(), std::greater());
  return paths;
}

void remove_unused_segments(const Path& folder) {
  std::set<std::string> used;
  for (const Path& path : files_ending(folder, ".safetensors")) {
    try {
      used.merge(segments_of(Archive::read(path, checkpoint_format)));
    } catch (const InputError&) {
      return;  // What it needs is not known, and it will soon be the oldest.
    }
  }
  std::error_code ignored;
  for (const Path& path : files_ending(folder, ".replay", "")) {
    if (!used.contains(path.filename().string())) std::filesystem::remove(path, ignored);
  }
}

}  // namespace

void write_checkpoint(const Path& folder, std::int64_t steps, Archive archive) {
  std::error_code ignored;  // A folder that cannot be made fails the write, and a file that stays does no harm.
  std::filesystem::create_directory(folder, ignored);
  const bool has_segments = write_segments(folder, archive);
  archive.write(folder / fmt::format("step-{:015}.safetensors", steps), checkpoint_format);
  const std::vector<Path> all = files_ending(folder, ".safetensors");
  for (std::size_t i = kept_checkpoints; i < all.size(); ++i) std::filesystem::remove(all[i], ignored);
  if (has_segments) remove_unused_segments(folder);
}

std::optional<Archive> read_newest_checkpoint(const Path& folder) {
  const std::vector<Path> all = files_ending(folder, ".safetensors");
  std::vector<std::string> problems;
  for (const Path& path : all) {
    try {
      Archive archive = Archive::read(path, checkpoint_format);
      read_segments(folder, archive);
      for (std::size_t i = 0; i < problems.size(); ++i) {
        notice(fmt::format("{}; using the earlier checkpoint {}", problems[i], path.filename().string()));
        std::filesystem::rename(all[i], Path(all[i]) += ".damaged");  // Or it would outrank later checkpoints.
      }
      return archive;
    } catch (const NewerFormat&) {
      throw;
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  }
  if (all.empty()) return std::nullopt;
  throw InputError(problems[0] +
                   "; no earlier checkpoint is whole, but 'rollick train --init' can start from the run's policy");
}

}  // namespace rollick
