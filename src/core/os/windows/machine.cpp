// What Windows says of the machine.

#include <array>
#include <numeric>

#include "core/os/hardware.h"
#include "core/os/launch.h"
#include "core/os/process.h"
#include "core/os/system.h"
#include "core/os/windows/win32.h"
#include "core/text.h"
// This comes after windows.h.
#include <psapi.h>

namespace rollick {

std::vector<std::size_t> os::allowed_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // A mask covers one group of 64 cores, so only one that was narrowed is a limit.
  std::vector<std::size_t> cores(own == all ? GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) : 64);
  std::iota(cores.begin(), cores.end(), 0);
  if (own != all) std::erase_if(cores, [own](std::size_t core) { return (own >> core & 1) == 0; });
  return cores;
}

double os::allowed_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
}

double peak_memory() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<double>(counters.PeakWorkingSetSize);
}

std::string host_name() {
  std::array<wchar_t, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  GetComputerNameExW(ComputerNamePhysicalDnsHostname, name.data(), &size);
  return os::to_utf8(name.data());
}

bool claim_amx() { return false; }

std::string processor_name() {
  std::array<wchar_t, 256> name{};
  DWORD bytes = sizeof name;
  RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", L"ProcessorNameString",
               RRF_RT_REG_SZ, nullptr, name.data(), &bytes);
  return std::string(trimmed(os::to_utf8(name.data())));
}

}  // namespace rollick
