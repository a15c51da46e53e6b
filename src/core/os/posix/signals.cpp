#include "core/os/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <mutex>

namespace rollick {
namespace {

constexpr std::array handled{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};

std::mutex mutex;
int holders = 0;
std::array<struct sigaction, handled.size()> earlier;
std::atomic<int> first_signal = 0;
std::atomic<long> first_milliseconds = 0;

void on_stop_signal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const long milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (first_signal == 0) {
    first_milliseconds = milliseconds;
    first_signal = signal;
  } else if (signal == SIGINT && milliseconds - first_milliseconds > 50) {
    // The wait is for launchers such as timeout(1), which deliver one interrupt twice in quick succession.
    const struct sigaction& before = earlier[0];
    if ((before.sa_flags & SA_SIGINFO) != 0 || before.sa_handler == SIG_DFL || before.sa_handler == SIG_IGN)
      _exit(128 + SIGINT);
    before.sa_handler(signal);
  }
}

}  // namespace

StopSignals::StopSignals() {
  const std::lock_guard lock(mutex);
  if (holders++ > 0) return;
  first_signal = 0;
  for (std::size_t i = 0; i < handled.size(); ++i) {
    sigaction(handled[i], nullptr, &earlier[i]);
    const bool ignore =
        handled[i] == SIGPIPE || handled[i] == SIGXFSZ || (handled[i] == SIGHUP && earlier[i].sa_handler == SIG_IGN);
    struct sigaction action {};
    action.sa_handler = ignore ? SIG_IGN : on_stop_signal;
    action.sa_flags = SA_RESTART;
    sigaction(handled[i], &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  const std::lock_guard lock(mutex);
  if (--holders > 0) return;
  for (std::size_t i = 0; i < handled.size(); ++i) sigaction(handled[i], &earlier[i], nullptr);
  first_signal = 0;
}

int StopSignals::received() { return first_signal.load(std::memory_order_relaxed); }

void ignore_write_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace rollick
