#include "train/segments.h"

#include <fmt/core.h>

#include <vector>

#include "core/hash.h"

namespace rollick {
namespace {

constexpr std::size_t segment_bytes = std::size_t{4} << 20;
constexpr const char* records_name = "replay.records";
constexpr const char* hashes_name = "replay.segments";

std::string segment_name(std::uint64_t hash) { return fmt::format("{:016x}.replay", hash); }

std::vector<std::uint64_t> segment_hashes(const Archive& archive) {
  if (!archive.has(hashes_name)) return {};
  std::vector<std::uint64_t> hashes(archive.bytes(hashes_name).size() / sizeof(std::uint64_t));
  archive.get(hashes_name, hashes);
  return hashes;
}

}  // namespace

bool write_segments(const Path& folder, Archive& archive) {
  std::string_view left = archive.has(records_name) ? archive.bytes(records_name) : std::string_view();
  std::vector<std::uint64_t> hashes;
  for (; left.size() >= segment_bytes; left.remove_prefix(segment_bytes)) {
    const std::string_view segment = left.substr(0, segment_bytes);
    const Path path = folder / segment_name(hashes.emplace_back(hash_of(segment)));
    std::error_code ignored;  // The write reports any failure.
    if (!std::filesystem::exists(path, ignored)) write_file_atomically(path, segment);
  }
  if (hashes.empty()) return false;
  archive.put(hashes_name, hashes);
  archive.take(records_name, std::string(left));
  return true;
}

void read_segments(const Path& folder, Archive& archive) {
  const std::vector<std::uint64_t> hashes = segment_hashes(archive);
  if (hashes.empty()) return;
  std::string whole;
  whole.reserve(hashes.size() * segment_bytes + archive.bytes(records_name).size());
  for (const std::uint64_t hash : hashes) {
    const Path path = folder / segment_name(hash);
    const std::string segment = read_file(path, segment_bytes);
    if (hash_of(segment) != hash) {
      std::error_code ignored;
      std::filesystem::rename(path, Path(path) += ".damaged", ignored);  // Or a later checkpoint would share it.
      archive.reject(fmt::format("{} has changed", path.filename().string()));
    }
    whole += segment;
  }
  whole += archive.bytes(records_name);
  archive.take(records_name, std::move(whole));
}

std::set<std::string> segments_of(const Archive& archive) {
  std::set<std::string> names;
  for (const std::uint64_t hash : segment_hashes(archive)) names.insert(segment_name(hash));
  return names;
}

}  // namespace rollick
