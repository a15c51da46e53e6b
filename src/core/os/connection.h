#pragma once

#include <span>
#include <string>

#include "core/os/files.h"

namespace rollick {

/// A TCP connection that sends at once.
class Connection {
 public:
  /// Throws Error.
  Connection(const std::string& host, const std::string& port);

  /// Each returns false if the other end has gone.
  bool send(std::span<const unsigned char> bytes);
  bool receive(std::span<unsigned char> bytes);

 private:
  Descriptor socket_;
};

}  // namespace rollick
