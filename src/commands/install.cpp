#include "commands/install.h"

#include <fmt/format.h>

#include "core/modules.h"
#include "core/os/signals.h"
#include "core/os/system.h"
#include "core/text.h"
#include "core/work_limit.h"

namespace rollick {
namespace {

const ModulePackage& package_named(const std::string& name) {
  std::vector<std::string> names;
  for (const ModulePackage& package : module_packages()) {
    if (package.name == name) return package;
    names.push_back(package.name);
  }
  throw InputError(fmt::format("unknown module {}; {}", in_quotes(name), name_hint(name, names)));
}

}  // namespace

std::vector<ModulePackage>& module_packages() {
  static std::vector<ModulePackage> packages{{"torch", "{} train ppo cartpole --device torch-cpu"},
                                             {"mpi", "mpirun -n 2 {} train ppo cartpole"}};
  return packages;
}

const ModulePackage& install_package(const std::string& name, const std::string& python) {
  const ModulePackage& package = package_named(name);
  const std::optional<Path> sdk = module_sdk();
  if (!sdk)
    throw InputError(fmt::format("this rollick is not installed; in its source folder, run 'scripts/build-{}'", name));

  const Path folder = installed_package(name);
  const Path work = Path(folder) += ".building";
  std::error_code error;
  std::filesystem::create_directories(folder.parent_path(), error);
  if (error) throw InputError(fmt::format("cannot make {}: {}", folder.parent_path().string(), error.message()));
  const FolderLock lock(folder.parent_path());
  const StopSignals signals;  // Ctrl-C also reaches the build, whose files are then removed.
  std::filesystem::remove_all(work);
  const std::string own_python =
      environment_variable("ROLLICK_INTERPRETER").value_or(on_windows ? "python" : "python3");
  const int status =
      run_program({python.empty() ? own_python : python, (*sdk / "modules/build.py").string(), name, work.string()});
  if (status == 0) {
    write_file_atomically(work / "package" / stamp_name, installation_stamp());
    if (std::filesystem::exists(folder)) std::filesystem::rename(folder, work / "earlier");
    std::filesystem::rename(work / "package", folder);
  }
  std::filesystem::remove_all(work, error);
  if (status == 0) return package;
  stop_if_asked();
  const std::string message = fmt::format("the {} module was not installed, for the reason above", name);
  if (status == 2) throw InputError(message);
  throw Error(message);
}

}  // namespace rollick
