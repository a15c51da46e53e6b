#pragma once

#include <string>
#include <vector>

namespace rollick {

/// Runs one command, and returns its exit status. It prints rollick's own errors, and lets any other through.
int run_command_line(std::vector<std::string> arguments);

/// Prints the one line of an error, and returns `status`.
int report_error(std::string_view message, int status = 1);

}  // namespace rollick
