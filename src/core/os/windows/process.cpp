#include "core/os/process.h"

#include <fmt/format.h>
#include <io.h>

#include <system_error>

#include "core/os/system.h"
#include "core/os/windows/win32.h"
#include "core/text.h"
#include "rollick/error.h"
// This comes after windows.h.
#include <shellapi.h>

namespace rollick {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): the C runtime gives a handle as an integer.
HANDLE stream_handle(std::FILE* stream) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))); }

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  std::wstring value(32'768, 0);  // The longest that there can be.
  value.resize(GetEnvironmentVariableW(os::to_utf16(name).c_str(), value.data(), static_cast<DWORD>(value.size())));
  return value.empty() ? std::nullopt : std::optional(os::to_utf8(value));
}

Path user_cache_folder() { return user_data_folder() / "cache"; }
Path user_data_folder() { return Path(environment_variable("LOCALAPPDATA").value_or("")) / "rollick"; }

// `main` gets its arguments in a code page that lacks most of the world's letters.
std::vector<std::string> program_arguments(int count, char** /*arguments*/) {
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(os::to_utf8(wide[i]));
  LocalFree(wide);
  return words;
}

std::optional<std::size_t> os::terminal_columns() {
  const HANDLE console = stream_handle(stderr);
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  DWORD mode = 0;
  if (!GetConsoleScreenBufferInfo(console, &screen) || !GetConsoleMode(console, &mode) ||
      !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
    return std::nullopt;
  return static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left + 1);
}

bool reads_a_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(stream_handle(stdin), &mode) != 0;
}

bool os::write_to_stream(std::FILE* stream, std::string_view text) {
  const HANDLE handle = stream_handle(stream);
  if (DWORD mode = 0; !GetConsoleMode(handle, &mode)) return write_to_handle(handle, text);
  const std::wstring wide = to_utf16(text);
  DWORD written = 0;
  return WriteConsoleW(handle, wide.data(), static_cast<DWORD>(wide.size()), &written, nullptr) ||
         fail_with_last_error();
}

int run_program(const std::vector<std::string>& words) {
  std::wstring line;
  for (const std::string& word : words) line += os::to_utf16((line.empty() ? "" : " ") + windows_word(word));
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = stream_handle(stdin);
  start.hStdOutput = start.hStdError = stream_handle(stderr);
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start, &child)) {
    const std::string cause = std::system_category().message(static_cast<int>(GetLastError()));
    throw InputError(fmt::format("cannot start {}: {}", words[0], cause));
  }
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD status = 1;
  GetExitCodeProcess(child.hProcess, &status);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return static_cast<int>(status);
}

}  // namespace rollick
