#include "core/os/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "core/os/descriptors.h"
#include "core/os/system.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

std::string failure(std::string_view action, const Path& path) {
  const std::string cause = std::generic_category().message(errno);
  return fmt::format("cannot {} {}: {}", action, path.string(), cause);
}

/// A full disk is a failure of the work, and any other cause is a fault of the path.
[[noreturn]] void refuse(std::string_view action, const Path& path) {
  if (os::is_out_of_room()) throw Error(failure(action, path));
  throw InputError(failure(action, path));
}

constexpr const char* temporary_mark = ".rollick-";

/// Sets errno if it fails.
bool try_writing(const Path& path, std::span<const std::string_view> pieces) {
  constexpr std::size_t longest_kept_name = 200;  // File systems allow 255 bytes.
  Path temporary = path.filename().native().size() > longest_kept_name ? path.parent_path() / "file" : path;
  temporary += fmt::format("{}{:08x}.tmp", temporary_mark, std::random_device()());
  Descriptor file = os::open_file(temporary, os::Access::create);
  if (file.number() < 0) return false;
  if (std::ranges::all_of(pieces, [&file](std::string_view piece) { return os::write_all(file, piece); }) &&
      os::sync(file)) {
    file = Descriptor();
    if (os::replace_file(temporary, path)) return true;
  }
  const int cause = errno;
  file = Descriptor();
  std::error_code ignored;
  std::filesystem::remove(temporary, ignored);
  errno = cause;
  return false;
}

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) os::close_file(number_);
}

std::string read_file(const Path& path, std::uint64_t limit) {
  const Descriptor file = os::open_file(path, os::Access::read);
  const std::optional<std::uint64_t> stated_size = file.number() < 0 ? std::nullopt : os::size_of(file);
  if (!stated_size) throw InputError(failure("read", path));
  const auto check_size = [&](std::uint64_t size) {
    if (size <= limit) return;
    throw InputError(
        fmt::format("{} is larger than the limit of {}", path.string(), as_bytes(static_cast<double>(limit))));
  };
  check_size(*stated_size);
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(*stated_size));
  std::array<char, 1 << 14> block{};
  while (true) {  // A pipe has no size, so read to the end.
    const std::optional<std::size_t> count = os::read_some(file, block);
    if (!count) throw InputError(failure("read", path));
    if (*count == 0) return bytes;
    bytes.append(block.data(), *count);
    check_size(bytes.size());
  }
}

void write_file_atomically(const Path& path, std::string_view bytes) { write_pieces_atomically(path, {&bytes, 1}); }

void write_pieces_atomically(const Path& path, std::span<const std::string_view> pieces) {
  if (!try_writing(path, pieces)) throw Error(failure("write", path));
}

void write_chosen_file(const Path& path, std::string_view bytes) {
  if (!try_writing(path, {&bytes, 1})) refuse("write", path);
}

void remove_torn_files(const Path& folder) {
  std::error_code ignored;  // A file that stays does no harm.
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".tmp" && entry.path().stem().extension().string().starts_with(temporary_mark))
      std::filesystem::remove(entry.path(), ignored);
  }
}

bool make_folder(const Path& path) {
  std::error_code error;
  const bool made = std::filesystem::create_directories(path, error);
  if (!error) return made;
  errno = error.default_error_condition().value();
  refuse("make the folder", path);
}

AppendFile::AppendFile(Path path, std::uint64_t keep)
    : path_(std::move(path)), file_(os::open_file(path_, os::Access::append)) {
  if (file_.number() < 0 || !os::truncate(file_, keep)) {
    throw Error(failure("write", path_));
  }
}

void AppendFile::append(std::string_view bytes) {
  if (!os::write_all(file_, bytes)) throw Error(failure("write", path_));
}

void AppendFile::sync() {
  if (!os::sync(file_)) throw Error(failure("write", path_));
}

FolderLock::FolderLock(const Path& folder) : file_(os::open_file(folder / ".lock", os::Access::lock)) {
  if (file_.number() < 0) refuse("write to", folder);
  if (os::try_lock(file_)) return;
  if (errno == EWOULDBLOCK) throw InputError(fmt::format("{} is in use by another process", folder.string()));
  notice(failure("lock", folder) + "; going on, so see to it yourself that no other process uses that folder");
}

TemporaryFolder::TemporaryFolder() {
  std::random_device random;
  path_ = std::filesystem::temp_directory_path() / fmt::format("rollick-{:08x}{:08x}", random(), random());
  std::error_code error;
  if (!std::filesystem::create_directory(path_, error))
    throw Error(fmt::format("cannot make {}: {}", path_.string(), error.message()));
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all, error);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace rollick
