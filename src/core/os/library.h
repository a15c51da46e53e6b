#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/os/files.h"

namespace rollick {

/// The file of the loaded library or program that has this function.
Path library_holding(const void* function);

/// Where the python3 on the path looks for packages; nothing if there is none.
std::vector<Path> python_search_path();

/// A shared library, loaded while any copy of this lives.
class Library {
 public:
  /// Runs the library's initialisers. Throws InputError.
  explicit Library(const Path& path);

  /// The library that the system finds by this name, if any.
  static std::optional<Library> of_system(const char* name);

  /// Keeps the library loaded until the process ends.
  void keep_loaded() const;

  /// The function of that name, or null.
  template <typename Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  Library() = default;
  void* symbol(const char* name) const;

  std::shared_ptr<void> handle_;
};

}  // namespace rollick
