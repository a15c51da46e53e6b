#include "core/os/windows/win32.h"

#include <cerrno>
#include <system_error>

namespace rollick::os {

std::wstring to_utf16(std::string_view text) {
  const auto size = static_cast<int>(text.size());
  std::wstring wide(text.size(), 0);
  wide.resize(static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size)));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  const auto size = static_cast<int>(text.size());
  std::string narrow(3 * text.size(), 0);
  narrow.resize(static_cast<std::size_t>(
      WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr, nullptr)));
  return narrow;
}

bool fail_with_last_error() {
  const DWORD code = GetLastError();
  const std::error_condition meaning = std::system_category().default_error_condition(static_cast<int>(code));
  errno = meaning.category() == std::generic_category() ? meaning.value() : EIO;
  if (code == ERROR_NO_DATA || code == ERROR_BROKEN_PIPE) errno = EPIPE;
  if (code == ERROR_LOCK_VIOLATION) errno = EWOULDBLOCK;
  return false;
}

bool write_to_handle(HANDLE handle, std::string_view bytes) {
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const std::string_view part = bytes.substr(0, 1 << 30);
    if (!WriteFile(handle, part.data(), static_cast<DWORD>(part.size()), &written, nullptr))
      return fail_with_last_error();
  }
  return true;
}

}  // namespace rollick::os
