#include "core/os/descriptors.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

namespace rollick::os {

Descriptor open_file(const Path& path, Access access) {
  constexpr std::array flags{O_RDONLY, O_WRONLY | O_CREAT | O_EXCL, O_WRONLY | O_CREAT | O_APPEND, O_RDWR | O_CREAT};
  Descriptor file(::open(path.c_str(), flags[static_cast<std::size_t>(access)] | O_CLOEXEC, 0666));
  if (file.number() < 0 || file.number() > STDERR_FILENO) return file;
  // A standard stream is closed and the file has its number, so whatever is printed would land in the file.
  return Descriptor(::fcntl(file.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

void close_file(int number) { ::close(number); }

std::optional<std::uint64_t> size_of(const Descriptor& file) {
  struct stat status {};
  if (::fstat(file.number(), &status) != 0) return std::nullopt;
  return static_cast<std::uint64_t>(status.st_size);
}

std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> bytes) {
  while (true) {
    const ssize_t count = ::read(file.number(), bytes.data(), bytes.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) return std::nullopt;
  }
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, 1 << 30);  // macOS refuses 2 GB at once.
    const ssize_t written = ::write(file.number(), part.data(), part.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool sync(const Descriptor& file) { return ::fsync(file.number()) == 0; }

bool truncate(const Descriptor& file, std::uint64_t size) {
  return ::ftruncate(file.number(), static_cast<off_t>(size)) == 0;
}

bool is_out_of_room() { return errno == ENOSPC || errno == EDQUOT || errno == EFBIG; }

bool try_lock(const Descriptor& file) { return ::flock(file.number(), LOCK_EX | LOCK_NB) == 0; }

bool replace_file(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return false;
  // This makes the rename itself durable. Some file systems cannot sync a folder, and the file is whole either way.
  const Descriptor folder = open_file(to.has_parent_path() ? to.parent_path() : ".", Access::read);
  if (folder.number() >= 0) sync(folder);
  return true;
}

}  // namespace rollick::os
