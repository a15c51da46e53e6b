#include <fstream>
#include <sstream>

#include "core/os/system.h"
#include "core/text.h"

namespace rollick {
namespace {

/// The file's text, or nothing at all if there is no such file.
std::string text_of(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Word `index` of the file as a positive number. "max" and -1 mean no limit.
std::optional<double> limit_in(const Path& path, int index = 0) {
  std::istringstream words(text_of(path));
  std::string word;
  for (int i = 0; i <= index; ++i) words >> word;
  const std::optional<double> value = parse_number(word);
  return value && *value > 0 ? value : std::nullopt;
}

void tighten(std::optional<double>& limit, std::optional<double> amount, std::optional<double> per = 1) {
  if (amount && per && (!limit || *amount / *per < *limit)) limit = *amount / *per;
}

}  // namespace

ContainerLimits container_limits(std::string_view membership, const Path& root) {
  ContainerLimits limits;
  std::istringstream lines{std::string(membership)};
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    for (Path level = Path(group).relative_path();; level = level.parent_path()) {
      const Path folder = root / controllers / level;
      tighten(limits.cores, limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1));
      tighten(limits.cores, limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us"));
      tighten(limits.bytes, limit_in(folder / "memory.max"));
      tighten(limits.bytes, limit_in(folder / "memory.limit_in_bytes"));
      if (level.empty()) break;
    }
  }
  return limits;
}

const ContainerLimits& own_container_limits() {
  static const ContainerLimits limits = container_limits(text_of("/proc/self/cgroup"), "/sys/fs/cgroup");
  return limits;
}

}  // namespace rollick
