#include "core/os/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <mutex>
#include <set>
#include "rollick/error.h"

namespace rollick {

std::vector<Path> python_search_path() {
  const char* command = "python3 -P -c 'import sys; print(*sys.path, sep=chr(10))' 2>/dev/null </dev/null";
  const std::unique_ptr<FILE, int (*)(FILE*)> lines(popen(command, "r"), pclose);  // NOLINT(cert-env33-c): it is fixed.
  std::vector<Path> folders;
  for (std::array<char, 4096> line{}; lines && std::fgets(line.data(), line.size(), lines.get()) != nullptr;) {
    const std::string_view text = line.data();
    folders.emplace_back(text.substr(0, text.find('\n')));
  }
  return folders;
}

Path library_holding(const void* function) {
  Dl_info info{};
  if (dladdr(function, &info) == 0) throw Error("cannot tell which library a function is in");
  return info.dli_fname;
}

Library::Library(const Path& path) {
  void* handle = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw InputError(fmt::format("cannot load a plug-in: {}", dlerror()));
  handle_.reset(handle, dlclose);
}

std::optional<Library> Library::of_system(const char* name) {
  void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  Library library;
  library.handle_.reset(handle, dlclose);
  return library;
}

void Library::keep_loaded() const {
  static std::mutex mutex;
  static auto* const kept = new std::set<std::shared_ptr<void>>();
  const std::lock_guard lock(mutex);
  kept->insert(handle_);
}

void* Library::symbol(const char* name) const { return dlsym(handle_.get(), name); }

}  // namespace rollick
