#include "train/segments.h"

#include <fmt/format.h>

#include <vector>

#include "core/hash.h"

namespace rollick {
namespace {

constexpr std::size_t segment_bytes = std::size_t{4} << 20;
constexpr const char* records_name = "replay.records";

/// The arrays that may be cut into segments: a replay's records, and the frames of each of its byte fields.
std::vector<std::string> segmented_names(const Archive& archive) {
  std::vector<std::string> names = archive.names();
  std::erase_if(names, [](const std::string& name) { return name != records_name && !name.ends_with(".frames"); });
  return names;
}

std::string hashes_name(const std::string& array) { return (array == records_name ? "replay" : array) + ".segments"; }

std::string segment_name(std::uint64_t hash) { return fmt::format("{:016x}.replay", hash); }

std::vector<std::uint64_t> segment_hashes(const Archive& archive, const std::string& array) {
  if (!archive.has(hashes_name(array))) return {};
  std::vector<std::uint64_t> hashes(archive.bytes(hashes_name(array)).size() / sizeof(std::uint64_t));
  archive.get(hashes_name(array), hashes);
  return hashes;
}

void check_segments(const Path& folder, const std::vector<std::uint64_t>& hashes, const Archive& archive) {
  for (const std::uint64_t hash : hashes) {
    const Path path = folder / segment_name(hash);
    if (hash_of(read_file(path, segment_bytes)) == hash) continue;
    std::error_code ignored;
    std::filesystem::rename(path, Path(path) += ".damaged", ignored);  // Or a later checkpoint would share it.
    archive.reject(fmt::format("{} has changed", path.filename().string()));
  }
}

}  // namespace

bool write_segments(const Path& folder, Archive& archive) {
  bool has_any = false;
  for (const std::string& name : segmented_names(archive)) {
    std::string_view left = archive.bytes(name);
    std::vector<std::uint64_t> hashes;
    for (; left.size() >= segment_bytes; left.remove_prefix(segment_bytes)) {
      const std::string_view segment = left.substr(0, segment_bytes);
      const Path path = folder / segment_name(hashes.emplace_back(hash_of(segment)));
      std::error_code ignored;  // The write reports any failure.
      if (!std::filesystem::exists(path, ignored)) write_file_atomically(path, segment);
    }
    if (hashes.empty()) continue;
    archive.put(hashes_name(name), hashes);
    archive.take(name, std::string(left));
    has_any = true;
  }
  return has_any;
}

// Frames may take most of the memory, so they are read only into their final place.
void read_segments(const Path& folder, Archive& archive) {
  for (const std::string& name : segmented_names(archive)) {
    const std::vector<std::uint64_t> hashes = segment_hashes(archive, name);
    if (hashes.empty()) continue;
    check_segments(folder, hashes, archive);
    archive.defer_start(name, [folder, hashes](std::string& out) {
      for (const std::uint64_t hash : hashes) out += read_file(folder / segment_name(hash), segment_bytes);
    });
    if (name != records_name) continue;
    std::string whole;
    whole.reserve(hashes.size() * segment_bytes + archive.bytes(name).size());
    archive.append_to(name, whole);
    archive.defer_start(name, nullptr);
    archive.take(name, std::move(whole));
  }
}

std::set<std::string> segments_of(const Archive& archive) {
  std::set<std::string> names;
  for (const std::string& array : segmented_names(archive)) {
    for (const std::uint64_t hash : segment_hashes(archive, array)) names.insert(segment_name(hash));
  }
  return names;
}

}  // namespace rollick
