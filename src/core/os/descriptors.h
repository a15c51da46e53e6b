#pragma once

// The few calls on open files that files.cpp is built from. One that fails sets errno.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/os/files.h"

namespace rollick::os {

/// All but `read` make the file if there is none, and `create` fails if there is one.
enum class Access { read, create, append, lock };

/// The number is negative if it fails. Child processes do not inherit the file, and it may be renamed while it is open.
Descriptor open_file(const Path& path, Access access);
void close_file(int number);

std::optional<std::uint64_t> size_of(const Descriptor& file);

/// The number of bytes read, which is 0 at the end.
std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> bytes);
bool write_all(const Descriptor& file, std::string_view bytes);
bool sync(const Descriptor& file);

/// Later writes go at the new end.
bool truncate(const Descriptor& file, std::uint64_t size);

/// Whether errno says that the disk, a quota or the limit on a file's size left no room.
bool is_out_of_room();

/// errno is EWOULDBLOCK if another holds the lock.
bool try_lock(const Descriptor& file);

/// Renames `from` over `to` in one step, which survives a loss of power.
bool replace_file(const Path& from, const Path& to);

}  // namespace rollick::os
