#include "core/modules.h"

#include <fmt/format.h>

#include <set>

#include "core/hash.h"
#include "core/os/system.h"

namespace rollick {
namespace {

constexpr std::uint64_t largest_library = 1'000'000'000;

bool is_there(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

Path library_folder() { return runtime_library().parent_path(); }

}  // namespace

Path runtime_library() {
  static const Path path =
      std::filesystem::weakly_canonical(library_holding(reinterpret_cast<const void*>(&module_sdk)));
  return path;
}

std::optional<Path> module_sdk() {
  const Path folder = library_folder() / "rollick/sdk";
  return is_there(folder) ? std::optional(folder) : std::nullopt;
}

Path installed_package(std::string_view package) {
  return user_data_folder() / "modules" / fmt::format("{:016x}", hash_of(library_folder().string())) / package;
}

std::string installation_stamp() {
  std::set<Path> files{runtime_library()};
  if (const std::optional<Path> sdk = module_sdk()) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(*sdk)) {
      if (entry.path().extension() == ".h" || entry.path().extension() == ".cpp") files.insert(entry.path());
    }
  }
  std::uint64_t hash = 0;
  for (const Path& file : files) hash = hash_of(read_file(file, largest_library), hash);
  return fmt::format(ROLLICK_VERSION " {:016x}", hash);
}

Path Module::path() const {
  const std::string file = fmt::format(ROLLICK_LIBRARY_PREFIX "rollick_{}" ROLLICK_LIBRARY_SUFFIX, name);
  return (is_there(library_folder() / file) || !module_sdk() ? library_folder() : installed_package(package)) / file;
}

bool Module::is_built() const { return is_there(path()); }

InputError Module::refusal(std::string_view cause) const {
  const std::string command = module_sdk() ? fmt::format("run 'rollick install {}'", package)
                                           : fmt::format("in rollick's source folder, run 'scripts/build-{}'", package);
  return InputError(fmt::format("{} needs rollick's {} module, {}; {}{}", needed_by, name, cause, command, advice));
}

Library Module::load() const {
  if (!is_built()) throw refusal("which is not built");
  const Path file = path();
  if (file.parent_path() != library_folder()) {
    const Path stamp = file.parent_path() / stamp_name;
    if (!is_there(stamp) || read_file(stamp, largest_library) != installation_stamp()) throw mismatch();
  }
  try {
    Library library(file);
    library.keep_loaded();
    return library;
  } catch (const InputError& error) {
    throw refusal(
        fmt::format("which does not load, as happens once a library that it uses has changed ({})", error.what()));
  }
}

}  // namespace rollick
