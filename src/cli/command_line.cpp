#include "cli/command_line.h"

#include <fmt/format.h>

#include <new>
#include <utility>

#include "cli/commands.h"
#include "cli/parser.h"
#include "commands/extensions.h"
#include "core/os/signals.h"
#include "core/os/system.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {

int report_error(std::string_view message, int status) {
  write_to_standard_error(fmt::format("error: {}\n", on_one_line(message)));
  return status;
}

int run_command_line(std::vector<std::string> arguments) {
  constexpr int bad_input = 2;
  ignore_closed_pipes();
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
    return report_error("out of memory");
  }
}

}  // namespace rollick
