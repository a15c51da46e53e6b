// A local HTTP server, by cpp-httplib.

#include <httplib.h>

#include <chrono>
#include <future>

#include "commands/web/http_host.h"

namespace rollick {

extern "C" void rollick_module(HttpHost& host) {
  constexpr const char* loopback = "127.0.0.1";
  httplib::Server server;
  const auto answer = [&host](const httplib::Request& request, httplib::Response& response) {
    const HttpReply reply =
        host.answer({request.method, request.path, request.get_header_value("Host"), request.get_header_value("Origin"),
                     request.get_header_value("Content-Type"), request.body});
    response.status = reply.status;
    response.set_content(reply.body, reply.content_type);
  };
  server.Get(".*", answer);
  server.Post(".*", answer);
  server.set_default_headers({{"Cache-Control", "no-store"}, {"X-Frame-Options", "DENY"}});
  server.set_payload_max_length(64'000'000);
  server.set_keep_alive_timeout(1);  // An idle connection holds up the end for so long.
  server.set_tcp_nodelay(true);
  server.set_socket_options([]([[maybe_unused]] auto socket) {  // The library's own would let two servers share a port.
#ifndef _WIN32
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
#endif
  });
  host.port =
      host.port == 0 ? server.bind_to_any_port(loopback) : (server.bind_to_port(loopback, host.port) ? host.port : -1);
  if (host.port < 0) return;
  const std::future<bool> listening = std::async(std::launch::async, [&server] { return server.listen_after_bind(); });
  host.on_listening();
  while (listening.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (!host.should_stop() || !server.is_running()) continue;
    server.stop();
    listening.wait();
  }
}

}  // namespace rollick
