#include "core/os/signals.h"

#include <atomic>
#include <csignal>
#include <mutex>

#include "core/os/windows/win32.h"

namespace rollick {
namespace {

std::mutex holders_mutex;
std::atomic<int> holders = 0;
std::atomic<int> first_signal = 0;
void (*earlier_terminate)(int) = SIG_DFL;

/// Returns whether this is the first request.
bool ask_for_stop(int signal) {
  int none = 0;
  return first_signal.compare_exchange_strong(none, signal);
}

/// Only `raise` sends SIGTERM here, and it resets the handler each time.
void on_terminate(int signal) {
  std::signal(signal, on_terminate);
  ask_for_stop(signal);
}

/// Runs on a thread of its own. FALSE passes the event on to the earlier handlers.
BOOL WINAPI on_console_event(DWORD event) {
  if (event == CTRL_C_EVENT) return ask_for_stop(SIGINT);
  ask_for_stop(SIGTERM);
  // The process ends as soon as this returns from a closed console, and after a few seconds in any case.
  while (event != CTRL_BREAK_EVENT && holders > 0) Sleep(10);
  return TRUE;
}

}  // namespace

StopSignals::StopSignals() {
  const std::lock_guard lock(holders_mutex);
  if (holders++ > 0) return;
  first_signal = 0;
  SetConsoleCtrlHandler(on_console_event, TRUE);
  earlier_terminate = std::signal(SIGTERM, on_terminate);
}

StopSignals::~StopSignals() {
  const std::lock_guard lock(holders_mutex);
  if (--holders > 0) return;
  SetConsoleCtrlHandler(on_console_event, FALSE);
  std::signal(SIGTERM, earlier_terminate);
  first_signal = 0;
}

int StopSignals::received() { return first_signal.load(std::memory_order_relaxed); }

void ignore_write_signals() {}

}  // namespace rollick
