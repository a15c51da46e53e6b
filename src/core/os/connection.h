#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace rollick {

/// A TCP connection that sends at once.
class Connection {
 public:
  /// Throws Error.
  Connection(const std::string& host, const std::string& port);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Each returns false if the other end has gone.
  bool send(std::span<const unsigned char> bytes) const;
  bool receive(std::span<unsigned char> bytes) const;

  /// Whether, within that time, something arrives or the other end goes.
  bool wait(double seconds) const;

 private:
  std::intptr_t socket_ = -1;
};

}  // namespace rollick
