#pragma once

#include <string>
#include <string_view>

namespace rollick {

/// Whether mpirun or srun started this process as one of several, and ROLLICK_MPI is not 0.
bool launched_as_rank();

std::string host_name();

/// The same text for processes of one machine that may use the same cores.
std::string bound_cores();

/// From now on, `write_to_standard_error` writes nothing.
void silence_standard_error();

/// Writes `text` as it is, even if standard error is silenced, and exits at once with status 1. Any thread may call it,
/// and it takes no memory.
[[noreturn]] void exit_with_message(std::string_view text);

}  // namespace rollick
