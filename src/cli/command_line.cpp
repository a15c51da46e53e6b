#include "cli/command_line.h"

#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <new>
#include <utility>

#include "cli/commands.h"
#include "cli/parser.h"
#include "commands/extensions.h"
#include "core/os/launch.h"
#include "core/os/signals.h"
#include "core/os/system.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {

namespace {

std::terminate_handler default_termination = nullptr;

std::string out_of_memory() { return fmt::format("out of memory; this process may use {}", as_bytes(usable_memory())); }

/// An allocation can fail where nothing may throw, as in the destructor of a JSON value.
[[noreturn]] void terminate_clearly() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    exit_with_message("error: out of memory\n");
  } catch (...) {
    default_termination();
  }
  std::abort();
}

}  // namespace

int report_error(std::string_view message, int status) {
  write_to_standard_error(fmt::format("error: {}\n", on_one_line(message)));
  return status;
}

int run_command_line(std::vector<std::string> arguments) {
  constexpr int bad_input = 2;
  ignore_write_signals();
  default_termination = std::set_terminate(terminate_clearly);
  try {
    Parser parser;
    declare_run_commands(parser);
    declare_env_commands(parser);
    declare_game_commands(parser);
    for (const auto declare : command_extensions().declarations) declare(parser);
    declare_deploy_commands(parser);
    declare_timing_commands(parser);
    declare_install_command(parser);
    return parser.run(std::move(arguments));
  } catch (const InputError& error) {
    return report_error(error.what(), bad_input);
  } catch (const Error& error) {
    return report_error(error.what());
  } catch (const std::bad_alloc&) {
    return report_error(out_of_memory());
  } catch (const std::filesystem::filesystem_error& error) {
    return report_error(error.what());
  }
}

}  // namespace rollick
