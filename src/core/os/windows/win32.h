#pragma once

// The Windows API, which takes UTF-16 where the rest of rollick has UTF-8.

#define NOMINMAX 1
#define WIN32_LEAN_AND_MEAN 1
#include <windows.h>

#include <string>
#include <string_view>

namespace rollick::os {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// Sets errno to what GetLastError means, and returns false.
bool fail_with_last_error();

bool write_to_handle(HANDLE handle, std::string_view bytes);

}  // namespace rollick::os
