#include "core/os/child_process.h"

#include <fmt/format.h>

#include <bit>
#include <mutex>
#include <system_error>

#include "core/os/system.h"
#include "core/os/windows/win32.h"
#include "rollick/error.h"

namespace rollick {

ChildProcess::ChildProcess(const std::string& command) {
  static std::mutex mutex;  // No other child may start while the pipes can be inherited.
  const std::lock_guard lock(mutex);
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  HANDLE input = nullptr;
  HANDLE output = nullptr;
  constexpr DWORD pipe_bytes = 65'536;
  if (!CreatePipe(&start.hStdInput, &input, nullptr, pipe_bytes) ||
      !CreatePipe(&output, &start.hStdOutput, nullptr, pipe_bytes))
    throw Error("cannot make a pipe");
  for (const HANDLE end : {start.hStdInput, start.hStdOutput})
    SetHandleInformation(end, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  std::wstring line = os::to_utf16(command);
  PROCESS_INFORMATION child{};
  const bool started =
      CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr, nullptr, &start, &child);
  const auto failure = static_cast<int>(GetLastError());
  CloseHandle(start.hStdInput);
  CloseHandle(start.hStdOutput);
  if (!started) {
    CloseHandle(input);
    CloseHandle(output);
    throw InputError(fmt::format("cannot start {}: {}", command, std::system_category().message(failure)));
  }
  const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  AssignProcessToJobObject(job, child.hProcess);
  ResumeThread(child.hThread);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  group_ = std::bit_cast<std::intptr_t>(job);
  input_ = std::bit_cast<std::intptr_t>(input);
  output_ = std::bit_cast<std::intptr_t>(output);
}

ChildProcess::~ChildProcess() {
  TerminateJobObject(std::bit_cast<HANDLE>(group_), 1);
  for (const std::intptr_t handle : {input_, output_, group_}) CloseHandle(std::bit_cast<HANDLE>(handle));
}

bool ChildProcess::write(std::string_view text) const {
  return os::write_to_handle(std::bit_cast<HANDLE>(input_), text);
}

// Windows cannot wait for an anonymous pipe with a time limit.
std::optional<std::string> ChildProcess::read(double seconds) const {
  const auto output = std::bit_cast<HANDLE>(output_);
  for (const Stopwatch watch; watch.seconds() < seconds; Sleep(1)) {
    DWORD count = 0;
    if (!PeekNamedPipe(output, nullptr, 0, nullptr, &count, nullptr)) return std::nullopt;
    if (count == 0) continue;
    std::string bytes(count, 0);
    if (!ReadFile(output, bytes.data(), count, &count, nullptr)) return std::nullopt;
    return bytes.substr(0, count);
  }
  return "";
}

}  // namespace rollick
