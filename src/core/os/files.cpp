#include "core/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

std::string failure(std::string_view action, const Path& path) {
  const std::string cause = std::generic_category().message(errno);
  return fmt::format("cannot {} {}: {}", action, path.string(), cause);
}

Descriptor open_file(const Path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (file.number() < 0 || file.number() > STDERR_FILENO) return file;
  // A standard stream is closed and the file has its number, so whatever is printed would land in the file.
  return Descriptor(::fcntl(file.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::string read_file(const Path& path, std::uint64_t limit) {
  const Descriptor file = open_file(path, O_RDONLY);
  struct stat status {};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) throw InputError(failure("read", path));
  const auto check_size = [&](std::uint64_t size) {
    if (size <= limit) return;
    throw InputError(
        fmt::format("{} is larger than the limit of {}", path.string(), as_bytes(static_cast<double>(limit))));
  };
  check_size(static_cast<std::uint64_t>(status.st_size));
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(status.st_size));
  std::array<char, 1 << 14> block{};
  while (true) {  // A pipe has no size, so read to the end.
    const ssize_t count = ::read(file.number(), block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && errno != EINTR) throw InputError(failure("read", path));
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    check_size(bytes.size());
  }
}

void write_file_atomically(const Path& path, std::string_view bytes) { write_pieces_atomically(path, {&bytes, 1}); }

void write_pieces_atomically(const Path& path, std::span<const std::string_view> pieces) {
  const Path temporary = Path(path) += ".tmp";
  const Descriptor file = open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
  const auto written = [&file](std::string_view piece) { return write_all(file, piece); };
  if (file.number() < 0 || !std::all_of(pieces.begin(), pieces.end(), written) || ::fsync(file.number()) != 0 ||
      ::rename(temporary.c_str(), path.c_str()) != 0) {
    const std::string message = failure("write", path);
    ::unlink(temporary.c_str());
    throw Error(message);
  }
  // This makes the rename itself durable. Some file systems cannot sync a folder, and the file is whole either way.
  const Descriptor folder = open_file(path.has_parent_path() ? path.parent_path() : ".", O_RDONLY | O_DIRECTORY);
  if (folder.number() >= 0) ::fsync(folder.number());
}

AppendFile::AppendFile(Path path, std::uint64_t keep)
    : path_(std::move(path)), file_(open_file(path_, O_WRONLY | O_CREAT | O_APPEND)) {
  if (file_.number() < 0 || ::ftruncate(file_.number(), static_cast<off_t>(keep)) != 0) {
    throw Error(failure("write", path_));
  }
}

void AppendFile::append(std::string_view bytes) {
  if (!write_all(file_, bytes)) throw Error(failure("write", path_));
}

void AppendFile::sync() {
  if (::fsync(file_.number()) != 0) throw Error(failure("write", path_));
}

FolderLock::FolderLock(const Path& folder) : file_(open_file(folder / ".lock", O_RDWR | O_CREAT)) {
  if (file_.number() < 0) throw InputError(failure("write to", folder));
  if (::flock(file_.number(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK) throw InputError(fmt::format("{} is in use by another process", folder.string()));
  throw InputError(failure("lock", folder));
}

TemporaryFolder::TemporaryFolder() {
  std::string name = (std::filesystem::temp_directory_path() / "rollick-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw Error(failure("make", name));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace rollick
