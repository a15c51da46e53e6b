#include "core/os/launch.h"

#include <cstdio>
#include <cstdlib>

#include "core/os/process.h"
#include "core/os/system.h"
#include "core/text.h"

namespace rollick {

// SLURM_NTASKS would not do: a batch script has it too.
bool launched_as_rank() {
  if (environment_variable("ROLLICK_MPI") == "0") return false;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const std::optional<std::string> size = environment_variable(name)) return parse_count(*size).value_or(1) > 1;
  }
  return false;
}

std::string bound_cores() {
  std::string text;
  for (const std::size_t core : os::allowed_cores()) text += (text.empty() ? "" : ",") + std::to_string(core);
  return text;
}

void exit_with_message(std::string_view text) {
  os::write_to_stream(stderr, text);
  std::_Exit(1);
}

}  // namespace rollick
