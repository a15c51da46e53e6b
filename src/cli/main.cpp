#include <exception>

#include "cli/command_line.h"
#include "core/os/system.h"

int main(int count, char** arguments) {
  try {
    rollick::use_utf8_paths();
    return rollick::run_command_line(rollick::program_arguments(count, arguments));
  } catch (const std::exception& error) {
    return rollick::report_error(error.what());
  }
}
