#include "core/archive.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/hash.h"
#include "core/json.h"
#include "core/os/system.h"
#include "core/text.h"

namespace rollick {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::size_t length_bytes = 8;
constexpr std::uint64_t max_header_bytes = 100'000'000;

std::size_t element_size(std::string_view type) {
  if (type == "U8" || type == "I8") return 1;
  if (type == "F16") return 2;
  return type == "F32" ? 4 : 8;
}

}  // namespace

NewerFormat::NewerFormat(const std::string& source, Format known, std::int64_t version)
    : InputError(
          fmt::format("{} is version {} of the {} format, and this rollick reads up to version {}; upgrade rollick",
                      source, version, known.name, known.version)) {}

void Archive::reject(std::string_view problem) const {
  throw InputError(fmt::format("{} is damaged: {}", source_, problem));
}

void Archive::put_bytes(const std::string& name, std::string_view type, std::string_view bytes,
                        std::vector<std::size_t> shape) {
  if (shape.empty()) shape = {bytes.size() / element_size(type)};
  tensors_[name] = {std::string(type), std::move(shape), bytes};
}

std::string_view Archive::bytes(const std::string& name) const {
  if (!has(name)) reject(fmt::format("it has no array {}", in_quotes(name)));
  return tensors_.at(name).bytes;
}

std::size_t Archive::size() const {
  std::size_t total = 0;
  for (const auto& [name, tensor] : tensors_) total += tensor.bytes.size();
  return total;
}

void Archive::own_arrays() {
  for (auto& [name, tensor] : tensors_) {
    if (tensor.owner) continue;
    tensor.owner = std::make_shared<const std::string>(tensor.bytes);
    tensor.bytes = *tensor.owner;
  }
}

std::vector<std::string> Archive::names() const {
  std::vector<std::string> all;
  all.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_) all.push_back(name);
  return all;
}

void Archive::append_to(const std::string& name, std::string& out) const {
  const std::string_view end = bytes(name);
  if (const auto& append_start = tensors_.at(name).append_start) append_start(out);
  out += end;
}

std::string_view Archive::bytes(const std::string& name, std::string_view type, std::size_t size) const {
  const std::string_view stored = bytes(name);
  const std::string& stored_type = tensors_.at(name).type;
  if (stored.size() != size || stored_type != type) {
    throw InputError(fmt::format("{} does not fit: {} should be {} bytes of {}, but is {} bytes of {}", source_,
                                 in_quotes(name), size, type, stored.size(), stored_type));
  }
  return stored;
}

const std::string& Archive::text(const std::string& key) const {
  if (!texts_.contains(key)) reject(fmt::format("its metadata has no {}", in_quotes(key)));
  return texts_.at(key);
}

// This covers content and not layout, so a file that another safetensors writer has rewritten still passes.
std::string Archive::checksum() const {
  std::uint64_t hash = 0;
  const auto add = [&hash](std::string_view bytes) { hash = hash_of(bytes, hash); };
  for (const auto& [key, text] : texts_) {
    add(key);
    add(text);
  }
  for (const auto& [name, tensor] : tensors_) {
    add(name);
    add(tensor.type);
    for (const std::size_t extent : tensor.shape) add(std::to_string(extent));
    add(tensor.bytes);
  }
  return fmt::format("{:016x}", hash);
}

std::vector<std::string_view> Archive::pieces(Format format, std::string& head) const {
  Json metadata = {{"format", format.name}, {"version", std::to_string(format.version)}, {"checksum", checksum()}};
  for (const auto& [key, text] : texts_) metadata[key] = text;
  Json header = {{"__metadata__", metadata}};
  std::vector<std::string_view> arrays(1);
  std::size_t offset = 0;
  for (const std::size_t size : {8U, 4U, 2U, 1U}) {  // Wide types go first, so that each array is aligned.
    for (const auto& [name, tensor] : tensors_) {
      if (element_size(tensor.type) != size) continue;
      header[name] = {
          {"dtype", tensor.type}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + tensor.bytes.size()}}};
      arrays.push_back(tensor.bytes);
      offset += tensor.bytes.size();
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  head = std::string(bytes_of(std::span(&length, 1))) + text;
  arrays[0] = head;
  return arrays;
}

std::string Archive::serialize(Format format) const {
  std::string head;
  const std::vector<std::string_view> all = pieces(format, head);
  std::size_t size = 0;
  for (const std::string_view piece : all) size += piece.size();
  std::string file;
  file.reserve(size);
  for (const std::string_view piece : all) file += piece;
  return file;
}

void Archive::write(const Path& path, Format format) const {
  std::string head;
  write_pieces_atomically(path, pieces(format, head));
}

Archive Archive::parse(std::string_view bytes, Format format, const std::string& source) {
  Archive archive;
  archive.source_ = source;
  if (bytes.size() <= length_bytes || bytes[length_bytes] != '{') {
    throw InputError(fmt::format("{} is damaged, or is not a {} file", source, format.name));
  }
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  if (length > std::min<std::uint64_t>(max_header_bytes, bytes.size() - length_bytes))
    archive.reject("it is cut short");
  const std::string_view data = bytes.substr(length_bytes + length);

  bool fits = true;
  std::size_t total = 0;
  try {
    const Json header = parse_json(bytes.substr(length_bytes, length));
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") {
        archive.texts_ = entry.get<decltype(texts_)>();
        continue;
      }
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
      fits = fits && begin <= end && end <= data.size() && (total += end - begin) <= data.size();
      if (!fits) continue;
      const auto owner = std::make_shared<const std::string>(data.substr(begin, end - begin));
      archive.tensors_[name] = {entry.at("dtype"), entry.at("shape"), *owner, owner};
    }
  } catch (const std::exception&) {
    archive.reject("its header cannot be read");
  }

  const auto take = [&archive](const std::string& key) {
    auto entry = archive.texts_.extract(key);
    return entry ? entry.mapped() : std::string();
  };
  const std::string name = take("format");
  if (name != format.name) {
    throw InputError(
        fmt::format("{} is not a {} file{}", source, format.name, name.empty() ? "" : " but " + in_quotes(name)));
  }
  const std::int64_t version = parse_count(take("version")).value_or(0);
  if (version > format.version) throw NewerFormat(source, format, version);
  if (version < 1) archive.reject("it has no format version");
  if (!fits) archive.reject("it is cut short");
  if (total != data.size()) archive.reject("it has bytes that belong to no array");
  const std::string stored_checksum = take("checksum");
  if (stored_checksum != archive.checksum()) archive.reject("its checksum does not match");
  return archive;
}

Archive Archive::read(const Path& path, Format format) {
  return parse(read_file(path, static_cast<std::uint64_t>(usable_memory() / 2)), format, path.string());
}

}  // namespace rollick
