#include <exception>

#include "cli/command_line.h"

int main(int count, char** arguments) {
  try {
    return rollick::run_command_line({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    return rollick::report_error(error.what());
  }
}
