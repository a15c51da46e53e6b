#include "core/os/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <memory>
#include <mutex>
#include <system_error>

#include "core/os/process.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {

ChildProcess::ChildProcess(const std::string& command) {
  static std::mutex mutex;  // wordexp needs it, and no other child may start while the pipes can be inherited.
  const std::lock_guard lock(mutex);
  wordexp_t words{};
  if (wordexp(command.c_str(), &words, WRDE_NOCMD) != 0)
    throw InputError(fmt::format(
        "{} is not a program with its arguments; close its quotes, and put any pipe or redirection in a script",
        in_quotes(command)));
  const std::unique_ptr<wordexp_t, void (*)(wordexp_t*)> owner(&words, wordfree);
  if (words.we_wordc == 0) throw InputError("the command is empty");
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  if (pipe(input.data()) != 0 || pipe(output.data()) != 0)
    throw Error(fmt::format("cannot make a pipe: {}", std::generic_category().message(errno)));
  for (const int end : {input[0], input[1], output[0], output[1]}) fcntl(end, F_SETFD, FD_CLOEXEC);
  fcntl(input[1], F_SETFL, O_NONBLOCK);

  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  sigset_t defaults{};
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, words.we_wordv[0], &actions, &attributes, words.we_wordv, os::whole_environment());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(input[0]);
  close(output[1]);
  if (failure != 0) {
    close(input[1]);
    close(output[0]);
    throw InputError(fmt::format("cannot start {}: {}", words.we_wordv[0], std::generic_category().message(failure)));
  }
  group_ = child;
  input_ = input[1];
  output_ = output[0];
}

ChildProcess::~ChildProcess() {
  close(static_cast<int>(input_));
  close(static_cast<int>(output_));
  const auto child = static_cast<pid_t>(group_);
  kill(-child, SIGKILL);
  kill(child, SIGKILL);  // It may have left its group.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool ChildProcess::write(std::string_view text) const {
  return ::write(static_cast<int>(input_), text.data(), text.size()) == std::ssize(text);
}

std::optional<std::string> ChildProcess::read(double seconds) const {
  pollfd watched{static_cast<int>(output_), POLLIN, 0};
  if (poll(&watched, 1, static_cast<int>(std::ceil(1000 * seconds))) <= 0) return "";
  std::array<char, 4096> bytes{};
  const ssize_t count = ::read(watched.fd, bytes.data(), bytes.size());
  if (count <= 0) return std::nullopt;
  return std::string(bytes.data(), static_cast<std::size_t>(count));
}

}  // namespace rollick
