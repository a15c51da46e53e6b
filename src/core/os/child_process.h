#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rollick {

/// A program whose standard input and output are pipes to this one. The destructor kills it and all that it started.
class ChildProcess {
 public:
  /// `command` is split into words as a shell would, but no shell runs. Throws InputError if it cannot be started.
  explicit ChildProcess(const std::string& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// For a short text. False if the program no longer reads its input.
  bool write(std::string_view text) const;

  /// What it writes within that time, which may be empty; nothing once it has closed its output.
  std::optional<std::string> read(double seconds) const;

 private:
  std::intptr_t group_ = 0;
  std::intptr_t input_ = 0;
  std::intptr_t output_ = 0;
};

}  // namespace rollick
