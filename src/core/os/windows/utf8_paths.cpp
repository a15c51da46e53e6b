// rollick's text is UTF-8, and std::filesystem::path must read it so.

#include <algorithm>
#include <clocale>
#include <locale>

#include "core/os/system.h"
#include "core/os/windows/win32.h"

// Microsoft's library follows the locale.
void rollick::use_utf8_paths() { std::setlocale(LC_CTYPE, ".UTF-8"); }

// MinGW's library in g++ 12 writes a path as UTF-8, but reads one through this function,
// which knows only the C library's locales, and none of those is UTF-8. So we take the function's place, for our
// libraries and for programs that link them.
#if defined(__GLIBCXX__) && _GLIBCXX_RELEASE < 13
std::codecvt_base::result std::codecvt<wchar_t, char, std::mbstate_t>::do_in(std::mbstate_t& /*state*/,
                                                                             const char* from, const char* from_end,
                                                                             const char*& from_next, wchar_t* to,
                                                                             wchar_t* to_end, wchar_t*& to_next) const {
  const std::wstring wide = rollick::os::to_utf16({from, from_end});
  const bool fits = std::ssize(wide) <= to_end - to;
  from_next = fits ? from_end : from;
  to_next = fits ? std::copy(wide.begin(), wide.end(), to) : to;
  return fits ? ok : partial;
}
#endif
