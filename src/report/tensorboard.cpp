#include "report/tensorboard.h"

#include "core/bytes.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

// A record is the payload's length in 8 bytes, their checksum, the payload (an Event message) and its checksum.

namespace rollick {
namespace {

constexpr std::string_view name_start = "events.out.tfevents.";
constexpr std::string_view name_end = ".rollick";
constexpr std::uint64_t max_payload = 1 << 20;

// Field numbers, from TensorBoard's event.proto and summary.proto.
constexpr protozero::pbf_tag_type event_wall_time = 1;
constexpr protozero::pbf_tag_type event_step = 2;
constexpr protozero::pbf_tag_type event_file_version = 3;
constexpr protozero::pbf_tag_type event_summary = 5;
constexpr protozero::pbf_tag_type summary_value = 1;
constexpr protozero::pbf_tag_type value_tag = 1;
constexpr protozero::pbf_tag_type value_simple = 2;

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <typename T>
std::string little_endian(T value) {
  return std::string(bytes_of(std::span(&value, 1)));
}

std::string checksum_of(std::string_view bytes) { return little_endian(std::rotr(crc32c(bytes), 15) + 0xa282ead8U); }

void append_record(std::string& bytes, std::string_view payload) {
  const std::string length = little_endian(std::uint64_t{payload.size()});
  bytes.append(length).append(checksum_of(length)).append(payload).append(checksum_of(payload));
}

/// The step of the next record, if it is whole.
std::optional<std::int64_t> read_step(std::ifstream& file) {
  const auto read_checked = [&file](std::string& bytes) {
    std::string checksum(4, '\0');
    return file.read(bytes.data(), static_cast<std::streamsize>(bytes.size())).read(checksum.data(), 4) &&
           checksum == checksum_of(bytes);
  };
  std::uint64_t length = 0;
  std::string bytes(sizeof(length), '\0');
  if (!read_checked(bytes)) return std::nullopt;
  std::memcpy(&length, bytes.data(), sizeof(length));
  if (length > max_payload) return std::nullopt;
  bytes.resize(length);
  if (!read_checked(bytes)) return std::nullopt;
  protozero::pbf_reader event(bytes);
  return event.next(event_step, protozero::pbf_wire_type::varint) ? event.get_int64() : 0;
}

std::uint64_t events_up_to(const Path& path, std::int64_t last_step) {
  std::ifstream file(path, std::ios::binary);
  std::uint64_t kept = 0;
  for (auto step = read_step(file); step && *step <= last_step; step = read_step(file))
    kept = static_cast<std::uint64_t>(file.tellg());
  return kept;
}

std::optional<Path> existing_file(const Path& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(name_start) && name.ends_with(name_end)) return entry.path();
  }
  return std::nullopt;
}

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
      std::uint32_t& remainder = remainders[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * 0x82f63b78U);
    }
    return remainders;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) crc = (crc >> 8) ^ table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xff];
  return ~crc;
}

AppendFile open_event_file(const Path& folder, std::int64_t last_step) {
  const std::optional<Path> earlier = existing_file(folder);
  const std::uint64_t kept = earlier ? events_up_to(*earlier, last_step) : 0;
  if (kept > 0 && kept == std::filesystem::file_size(*earlier)) return {*earlier, kept};

  // A TensorBoard that is watching remembers its place in each file, so one that loses its end needs a new name.
  const Path path = folder / fmt::format("{}{:.0f}{}", name_start, std::floor(unix_seconds()), name_end);
  if (earlier) std::filesystem::rename(*earlier, path);
  AppendFile file(path, kept);
  if (kept == 0) {
    std::string payload;
    protozero::pbf_writer event(payload);
    event.add_double(event_wall_time, unix_seconds());
    event.add_string(event_file_version, "brain.Event:2");
    std::string record;
    append_record(record, payload);
    file.append(record);
  }
  return file;
}

void append_event(std::string& bytes, std::int64_t step, const Metrics& metrics) {
  std::string payload;
  payload.reserve(1024);
  protozero::pbf_writer event(payload);
  event.add_double(event_wall_time, unix_seconds());
  event.add_int64(event_step, step);
  {
    protozero::pbf_writer summary(event, event_summary);  // Its destructor writes its length.
    for (const auto& [name, number] : metrics) {
      if (!std::isfinite(number)) continue;
      protozero::pbf_writer value(summary, summary_value);
      value.add_string(value_tag, name.data(), name.size());
      value.add_float(value_simple, static_cast<float>(number));
    }
  }
  append_record(bytes, payload);
}

}  // namespace rollick
