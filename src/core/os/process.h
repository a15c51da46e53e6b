#pragma once

// What system.cpp and launch.cpp ask of each system about this process.

#include <cstddef>
#include <cstdio>
#include <optional>
#include <string_view>
#include <vector>

namespace rollick::os {

/// The numbers of the cores that the process may run on.
std::vector<std::size_t> allowed_cores();

/// Bytes, given the machine and the process's resource limits.
double allowed_memory();

/// Only on POSIX systems.
char** whole_environment();

/// Of standard error; nothing if that is not a terminal.
std::optional<std::size_t> terminal_columns();

/// Writes UTF-8, with its line ends as they are, and flushes. Sets errno if it fails.
bool write_to_stream(std::FILE* stream, std::string_view text);

}  // namespace rollick::os
