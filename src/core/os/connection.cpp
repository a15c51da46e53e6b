#include "core/os/connection.h"

#include <fmt/format.h>

#ifdef _WIN32
#include "core/os/windows/win32.h"
// These come after it.
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <memory>
#include <system_error>

#include "rollick/error.h"

namespace rollick {
namespace {

#ifdef _WIN32
using Socket = SOCKET;
using SocketLength = int;
using TransferSize = int;
constexpr int send_flags = 0;

void start_sockets() {
  WSADATA details{};
  WSAStartup(MAKEWORD(2, 2), &details);
}

Socket open_socket(int family) { return WSASocketW(family, SOCK_STREAM, 0, nullptr, 0, WSA_FLAG_NO_HANDLE_INHERIT); }
void close_socket(Socket socket) { closesocket(socket); }
int poll_socket(pollfd& watched, int milliseconds) { return WSAPoll(&watched, 1, milliseconds); }
std::error_code socket_error() { return {WSAGetLastError(), std::system_category()}; }
std::string lookup_failure(int failure) { return std::system_category().message(failure); }
#else
using Socket = int;
using SocketLength = socklen_t;
using TransferSize = std::size_t;
constexpr int send_flags = MSG_NOSIGNAL;

void start_sockets() {}

Socket open_socket(int family) {
  const Socket opened = socket(family, SOCK_STREAM, 0);
  fcntl(opened, F_SETFD, FD_CLOEXEC);
  return opened;
}

void close_socket(Socket socket) { close(socket); }
int poll_socket(pollfd& watched, int milliseconds) { return poll(&watched, 1, milliseconds); }
std::error_code socket_error() { return {errno, std::generic_category()}; }
std::string lookup_failure(int failure) { return gai_strerror(failure); }
#endif

template <typename Byte, typename Transfer>
bool transfer_all(Byte* bytes, std::size_t size, const Transfer& transfer) {
  for (std::size_t done = 0; done < size;) {
    const auto count = transfer(bytes + done, static_cast<TransferSize>(size - done));
    if (count < 0 && socket_error() == std::errc::interrupted) continue;
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace

Connection::Connection(const std::string& host, const std::string& port) {
  start_sockets();
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); failure != 0)
    throw Error(fmt::format("cannot connect to {}:{}: {}", host, port, lookup_failure(failure)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::error_code error;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    const Socket opened = open_socket(each->ai_family);
    if (connect(opened, each->ai_addr, static_cast<SocketLength>(each->ai_addrlen)) == 0) {
      const int on = 1;
      setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on), sizeof(on));
      socket_ = static_cast<std::intptr_t>(opened);
      return;
    }
    error = socket_error();
    close_socket(opened);
  }
  throw Error(fmt::format("cannot connect to {}:{}: {}", host, port, error.message()));
}

Connection::~Connection() { close_socket(static_cast<Socket>(socket_)); }

bool Connection::send(std::span<const unsigned char> bytes) const {
  return transfer_all(reinterpret_cast<const char*>(bytes.data()), bytes.size(), [this](const char* left, auto size) {
    return ::send(static_cast<Socket>(socket_), left, size, send_flags);
  });
}

bool Connection::receive(std::span<unsigned char> bytes) const {
  return transfer_all(reinterpret_cast<char*>(bytes.data()), bytes.size(),
                      [this](char* left, auto size) { return recv(static_cast<Socket>(socket_), left, size, 0); });
}

bool Connection::wait(double seconds) const {
  pollfd watched{static_cast<Socket>(socket_), POLLIN, 0};
  return seconds > 0 && poll_socket(watched, static_cast<int>(1000 * seconds)) != 0;
}

}  // namespace rollick
