#include "core/os/process.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#endif

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/os/system.h"
#include "rollick/error.h"

namespace rollick {
namespace {

#ifdef __APPLE__
constexpr const char* caches_in_home = "Library/Caches";
constexpr const char* data_in_home = "Library/Application Support";
#else
constexpr const char* caches_in_home = ".cache";
constexpr const char* data_in_home = ".local/share";
#endif

Path user_folder(const char* variable, const char* in_home) {
  const Path named = environment_variable(variable).value_or("");
  return (named.is_absolute() ? named : Path(environment_variable("HOME").value_or("")) / in_home) / "rollick";
}

}  // namespace

#ifdef __APPLE__
char** os::whole_environment() { return *_NSGetEnviron(); }
#else
char** os::whole_environment() { return environ; }
#endif

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? std::optional<std::string>(value) : std::nullopt;
}

Path user_cache_folder() { return user_folder("XDG_CACHE_HOME", caches_in_home); }
Path user_data_folder() { return user_folder("XDG_DATA_HOME", data_in_home); }

std::vector<std::string> program_arguments(int count, char** arguments) { return {arguments + 1, arguments + count}; }

void use_utf8_paths() {}

std::optional<std::size_t> os::terminal_columns() {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return std::nullopt;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool reads_a_terminal() { return isatty(STDIN_FILENO) != 0; }

bool os::write_to_stream(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

int run_program(const std::vector<std::string>& words) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = const_cast<char*>(words[i].c_str());
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, words[0].c_str(), &actions, nullptr, arguments.data(), os::whole_environment());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    throw InputError(fmt::format("cannot start {}: {}", words[0], std::generic_category().message(failure)));
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error(fmt::format("cannot tell how {} ended", words[0]));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace rollick
