#include "core/os/launch.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>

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

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string bound_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::string text;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) text += (text.empty() ? "" : ",") + std::to_string(core);
  }
  return text;
}

void exit_with_message(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
  _exit(1);
}

}  // namespace rollick
