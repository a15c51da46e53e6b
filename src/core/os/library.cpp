#include "core/os/library.h"

#include <fmt/format.h>

#ifdef _WIN32
#include "core/os/windows/win32.h"
#else
#include <dlfcn.h>
#endif

#include <array>
#include <cstdio>
#include <mutex>
#include <set>
#include <system_error>

#include "rollick/error.h"

namespace rollick {
namespace {

using Pipe = std::unique_ptr<FILE, int (*)(FILE*)>;

#ifdef _WIN32
Pipe python_printing_its_path() {
  return {_popen("python -P -X utf8 -c \"import sys; print(*sys.path, sep=chr(10))\" 2>NUL <NUL", "r"), _pclose};
}

/// What a library that is named by its path needs may lie beside it. No message box reports a failure.
void* open_library(const Path& path) {
  DWORD earlier = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &earlier);
  const DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (path.is_absolute() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0U);
  void* handle = LoadLibraryExW(Path(path).make_preferred().c_str(), nullptr, places);
  const DWORD error = GetLastError();
  SetThreadErrorMode(earlier, nullptr);
  SetLastError(error);
  return handle;
}

std::string loading_failure(const Path& path) {
  const DWORD error = GetLastError();
  std::error_code ignored;
  std::string cause = std::system_category().message(static_cast<int>(error));
  if (error == ERROR_BAD_EXE_FORMAT) cause = "it is not a DLL for this kind of machine";
  if (error == ERROR_MOD_NOT_FOUND)
    cause = std::filesystem::exists(path, ignored) ? "a DLL that it needs is not beside it" : "there is no such file";
  return fmt::format("{}: {}", path.string(), cause);
}

void close_library(void* handle) { FreeLibrary(static_cast<HMODULE>(handle)); }

void* find_symbol(void* handle, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle), name));
}

Path file_holding(const void* function) {
  HMODULE module = nullptr;
  if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                          static_cast<const wchar_t*>(function), &module))
    return {};
  std::wstring name(32'768, 0);
  name.resize(GetModuleFileNameW(module, name.data(), static_cast<DWORD>(name.size())));
  return name;
}
#else
Pipe python_printing_its_path() {
  const char* command = "python3 -P -c 'import sys; print(*sys.path, sep=chr(10))' 2>/dev/null </dev/null";
  return {popen(command, "r"), pclose};  // NOLINT(cert-env33-c): it is fixed.
}

void* open_library(const Path& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }
std::string loading_failure(const Path& /*path*/) { return dlerror(); }
void close_library(void* handle) { dlclose(handle); }
void* find_symbol(void* handle, const char* name) { return dlsym(handle, name); }

Path file_holding(const void* function) {
  Dl_info info{};
  return dladdr(function, &info) != 0 ? info.dli_fname : "";
}
#endif

}  // namespace

std::vector<Path> python_search_path() {
  const Pipe lines = python_printing_its_path();
  std::vector<Path> folders;
  for (std::array<char, 4096> line{};
       lines && std::fgets(line.data(), static_cast<int>(line.size()), lines.get()) != nullptr;) {
    const std::string_view text = line.data();
    folders.emplace_back(text.substr(0, text.find('\n')));
  }
  return folders;
}

Path library_holding(const void* function) {
  Path file = file_holding(function);
  if (file.empty()) throw Error("cannot tell which library a function is in");
  return file;
}

Library::Library(const Path& path) {
  const Path absolute = std::filesystem::absolute(path);
  void* handle = open_library(absolute);
  if (handle == nullptr) throw InputError(fmt::format("cannot load a plug-in: {}", loading_failure(absolute)));
  handle_.reset(handle, close_library);
}

std::optional<Library> Library::of_system(const char* name) {
  void* handle = open_library(name);
  if (handle == nullptr) return std::nullopt;
  Library library;
  library.handle_.reset(handle, close_library);
  return library;
}

void Library::keep_loaded() const {
  static std::mutex mutex;
  static auto* const kept = new std::set<std::shared_ptr<void>>();
  const std::lock_guard lock(mutex);
  kept->insert(handle_);
}

void* Library::symbol(const char* name) const { return find_symbol(handle_.get(), name); }

}  // namespace rollick
