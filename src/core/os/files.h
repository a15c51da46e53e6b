#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace rollick {

using Path = std::filesystem::path;

/// The whole file. Throws InputError if it cannot be read or holds more than `limit` bytes.
std::string read_file(const Path& path, std::uint64_t limit);

/// Writes under a name that no file has, syncs, then renames, so that `path` is always whole. Throws Error.
void write_file_atomically(const Path& path, std::string_view bytes);
void write_pieces_atomically(const Path& path, std::span<const std::string_view> pieces);

/// Removes the files that a kill has left half written there. Nothing else may be writing to the folder.
void remove_torn_files(const Path& folder);

/// The same as `write_file_atomically` for a path that the user chose: it throws InputError, unless the disk is full.
void write_chosen_file(const Path& path, std::string_view bytes);

/// Makes a folder that the user chose, with those above it, and returns whether it is new. It throws in the same way.
bool make_folder(const Path& path);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();
  int number() const { return number_; }

 private:
  int number_;
};

/// A file that grows at its end. Every function throws Error.
class AppendFile {
 public:
  /// Opens or makes `path`, and keeps its first `keep` bytes.
  AppendFile(Path path, std::uint64_t keep);
  void append(std::string_view bytes);
  void sync();

 private:
  Path path_;
  Descriptor file_;
};

/// Keeps other processes out of a folder. The system drops the lock when its holder dies, so it is never stale.
/// On a file system that has no locks, it gives a notice and keeps nobody out.
class FolderLock {
 public:
  /// Throws InputError if the folder is not writable or is already held.
  explicit FolderLock(const Path& folder);

 private:
  Descriptor file_;
};

/// A fresh folder under the system's temporary one, which the destructor removes with all in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace rollick
