// What Linux and macOS say of the machine.

#include <sys/resource.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#else
#include <sched.h>
#include <sys/syscall.h>
#endif

#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>
#include <thread>

#include "core/os/hardware.h"
#include "core/os/launch.h"
#include "core/os/process.h"
#include "core/os/system.h"
#include "core/text.h"

namespace rollick {

std::vector<std::size_t> os::allowed_cores() {
  std::vector<std::size_t> cores(std::thread::hardware_concurrency());
  std::iota(cores.begin(), cores.end(), 0);
#ifndef __APPLE__
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return cores;
  cores.clear();
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
#endif
  return cores;
}

double os::allowed_memory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool claim_amx() {
#if defined(__linux__) && defined(__x86_64__)
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

#ifdef __APPLE__
double peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss);
}

std::string processor_name() {
  std::array<char, 256> name{};
  std::size_t size = name.size() - 1;
  sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  return name.data();
}
#else
double peak_memory() {
  // getrusage would also count what the parent had resident when it started this process.
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return 1024 * kilobytes;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  std::vector<std::string> parts;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    if (line.starts_with("model") || line.starts_with("CPU part"))
      parts.emplace_back(trimmed(std::string_view(line).substr(line.find(':') + 1)));
  }
  return parts.size() == 2 ? parts[1] + ", model " + parts[0] : joined(parts, ", ");
}
#endif

}  // namespace rollick
