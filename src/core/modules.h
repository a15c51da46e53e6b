#pragma once

// The optional modules. Each is a shared library that lies beside rollick's own, or that `rollick install` has put in
// the user's folder.

#include <optional>
#include <string>
#include <string_view>

#include "core/os/library.h"
#include "rollick/error.h"

namespace rollick {

Path runtime_library();

struct Module {
  std::string name;         ///< Its file is librollick_NAME.
  std::string package;      ///< The word after `rollick install`, and after `scripts/build-`.
  std::string needed_by{};  ///< What needs it, as the start of a sentence.
  std::string advice{};     ///< Ends the sentence that says how to get it.

  /// Where it is, if it is built.
  Path path() const;
  bool is_built() const;

  /// An error that says how to build the module. `cause` is such as "which is not built".
  InputError refusal(std::string_view cause) const;

  /// Loads it for good, and gives `host` to its function `rollick_module`. Throws InputError.
  template <typename Host>
  void enter(Host& host) const {
    auto* function = load().find<void(Host&)>("rollick_module");
    if (function == nullptr) throw mismatch();
    function(host);
  }

  InputError mismatch() const { return refusal("which was built for another rollick"); }

 private:
  Library load() const;
};

/// The sources and headers that an installed rollick builds its modules from. A build folder has none.
std::optional<Path> module_sdk();

/// Where `rollick install` puts a package. Each installation of rollick has its own.
Path installed_package(std::string_view package);

/// An installed package has this file, which holds `installation_stamp()`.
inline constexpr const char* stamp_name = "built-for";

/// Changes when anything does that a module is compiled against.
std::string installation_stamp();

}  // namespace rollick
