#include "core/os/connection.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "rollick/error.h"

namespace rollick {
namespace {

template <typename Byte, typename Transfer>
bool transfer_all(std::span<Byte> bytes, const Transfer& transfer) {
  while (!bytes.empty()) {
    const ssize_t count = transfer(bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace

Connection::Connection(const std::string& host, const std::string& port) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); failure != 0)
    throw Error(fmt::format("cannot connect to {}:{}: {}", host, port, gai_strerror(failure)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    socket_ = Descriptor(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (connect(socket_.number(), each->ai_addr, each->ai_addrlen) != 0) continue;
    const int on = 1;
    setsockopt(socket_.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    return;
  }
  throw Error(fmt::format("cannot connect to {}:{}: {}", host, port, std::generic_category().message(errno)));
}

bool Connection::send(std::span<const unsigned char> bytes) {
  return transfer_all(bytes,
                      [this](auto left) { return ::send(socket_.number(), left.data(), left.size(), MSG_NOSIGNAL); });
}

bool Connection::receive(std::span<unsigned char> bytes) {
  return transfer_all(bytes, [this](auto left) { return recv(socket_.number(), left.data(), left.size(), 0); });
}

}  // namespace rollick
