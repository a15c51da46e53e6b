#pragma once

namespace rollick {

/// While one of these lives, SIGINT, SIGTERM and SIGHUP only ask for a stop. A second Ctrl-C goes to the handler that
/// was there before, such as Python's, and with no such handler it ends the process at once. A closed pipe or a file
/// size limit gives a failed write instead of a signal. Under nohup, SIGHUP stays ignored. The last StopSignals to be
/// destroyed restores the earlier handlers. On Windows, Ctrl-Break and closing the console count as SIGTERM.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// The first signal that asked for a stop, or 0.
  static int received();
};

/// Makes a write to a closed pipe, or past the limit on a file's size, fail instead of ending the process.
void ignore_write_signals();

}  // namespace rollick
