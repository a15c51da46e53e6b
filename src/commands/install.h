#pragma once

#include <string>
#include <vector>

#include "core/os/files.h"

namespace rollick {

/// What `rollick install` can build.
struct ModulePackage {
  std::string name;
  std::string next;  ///< A command that uses it, in which {} is the program.
};

/// Domains add their own.
std::vector<ModulePackage>& module_packages();

/// Builds a package into the user's folder, in place of any earlier build, and shows its progress. `python` is an
/// interpreter, or empty for the one that rollick runs in. Throws InputError if something that it needs is missing.
const ModulePackage& install_package(const std::string& name, const std::string& python);

}  // namespace rollick
