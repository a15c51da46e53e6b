#include "core/os/descriptors.h"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <cerrno>

#include "core/os/windows/win32.h"

namespace rollick::os {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): the C runtime gives a handle as an integer.
HANDLE handle_of(const Descriptor& file) { return reinterpret_cast<HANDLE>(_get_osfhandle(file.number())); }

}  // namespace

Descriptor open_file(const Path& path, Access access) {
  constexpr std::array<DWORD, 4> creation{OPEN_EXISTING, CREATE_NEW, OPEN_ALWAYS, OPEN_ALWAYS};
  const HANDLE handle = CreateFileW(path.c_str(), access == Access::read ? GENERIC_READ : GENERIC_WRITE,
                                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                    creation[static_cast<std::size_t>(access)], FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle != INVALID_HANDLE_VALUE)
    return Descriptor(_open_osfhandle(reinterpret_cast<std::intptr_t>(handle), _O_NOINHERIT));
  fail_with_last_error();
  const int cause = errno;
  std::error_code ignored;
  errno = std::filesystem::is_directory(path, ignored) ? EISDIR : cause;
  return Descriptor();
}

void close_file(int number) { _close(number); }

std::optional<std::uint64_t> size_of(const Descriptor& file) {
  LARGE_INTEGER size{};
  if (GetFileType(handle_of(file)) != FILE_TYPE_DISK || GetFileSizeEx(handle_of(file), &size) || fail_with_last_error())
    return static_cast<std::uint64_t>(size.QuadPart);
  return std::nullopt;
}

std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> bytes) {
  DWORD count = 0;
  if (ReadFile(handle_of(file), bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr) ||
      GetLastError() == ERROR_BROKEN_PIPE || fail_with_last_error())
    return count;
  return std::nullopt;
}

bool write_all(const Descriptor& file, std::string_view bytes) { return write_to_handle(handle_of(file), bytes); }

bool sync(const Descriptor& file) { return FlushFileBuffers(handle_of(file)) || fail_with_last_error(); }

bool truncate(const Descriptor& file, std::uint64_t size) {
  LARGE_INTEGER end{};
  end.QuadPart = static_cast<LONGLONG>(size);
  return (SetFilePointerEx(handle_of(file), end, nullptr, FILE_BEGIN) && SetEndOfFile(handle_of(file))) ||
         fail_with_last_error();
}

bool is_out_of_room() { return errno == ENOSPC || errno == EFBIG; }

bool try_lock(const Descriptor& file) {
  // Nobody can read the locked byte, so it lies far beyond the end, and the folder can be copied during a run.
  OVERLAPPED place{};
  place.OffsetHigh = 1;
  return LockFileEx(handle_of(file), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place) ||
         fail_with_last_error();
}

bool replace_file(const Path& from, const Path& to) {
  // Windows does not replace a file that is open. A reader, a virus scanner or an indexer soon closes it.
  constexpr int attempts = 200;
  constexpr DWORD milliseconds_apart = 25;
  for (int attempt = 1;; ++attempt) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) return true;
    const bool in_use = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
    if (!in_use || attempt == attempts) return fail_with_last_error();
    Sleep(milliseconds_apart);
  }
}

}  // namespace rollick::os
