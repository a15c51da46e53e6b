#pragma once

// What the http module is given. It is a library of its own, so that no other command loads what an HTTP library needs.

#include <functional>
#include <string>

namespace rollick {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string host;  ///< This and the next two are headers.
  std::string origin;
  std::string content_type;
  std::string body;
};

struct HttpReply {
  int status;
  std::string content_type;
  std::string body;
};

/// The module serves on the loopback address until `should_stop`. None of the functions may throw.
struct HttpHost {
  int port = 0;  ///< 0 for any that is free. The module sets it to the one that it has, or to -1 if it can have none.
  std::function<void()> on_listening;
  std::function<HttpReply(const HttpRequest&)> answer;  ///< From several threads.
  std::function<bool()> should_stop;
};

}  // namespace rollick
