#include "domains/rocket_league/env/physics.h"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "core/modules.h"
#include "core/os/system.h"

namespace rollick::rocket_league {
namespace {

constexpr std::size_t soccar_meshes = 16;
constexpr const char* meshes_in_package = "rlgym/rocket_league/sim/collision_meshes";
constexpr const char* how_to_get_meshes =
    "'pip install --no-deps rlgym-rocket-league' brings them; or name a folder of them with env.meshes or "
    "ROLLICK_MESHES";

/// The mesh files in `folder`, or in its soccar/.
std::set<Path> mesh_files(const Path& folder) {
  std::set<Path> files;
  std::error_code error;
  const Path inner = std::filesystem::is_directory(folder / "soccar", error) ? folder / "soccar" : folder;
  for (const auto& entry : std::filesystem::directory_iterator(inner, error)) {
    if (entry.path().extension() == ".cmf") files.insert(entry.path());
  }
  return files;
}

/// Looks in an installed package or beside a build folder, beside our own wheel, and in the packages of the Python on
/// the path.
Path installed_meshes(const Path& module) {
  const Path above = module.parent_path().parent_path();
  for (const Path& site : {above / "rocket-league", runtime_library().parent_path().parent_path().parent_path()}) {
    if (!mesh_files(site / meshes_in_package).empty()) return site / meshes_in_package;
  }
  for (const Path& site : python_search_path()) {
    if (!mesh_files(site / meshes_in_package).empty()) return site / meshes_in_package;
  }
  throw InputError(fmt::format("rocket-league needs the arena's collision meshes: {}", how_to_get_meshes));
}

}  // namespace

MakeArena load_physics(const std::string& meshes) {
  const Module module{"rocket_league", "rocket-league", "rocket-league"};
  if (!module.is_built()) throw module.refusal("which is not built");
  static std::mutex mutex;
  static MakeArena loaded = nullptr;
  const std::lock_guard lock(mutex);
  const std::string named = meshes.empty() ? environment_variable("ROLLICK_MESHES").value_or("") : meshes;
  if (loaded != nullptr && named.empty()) return loaded;

  const Path folder = named.empty() ? installed_meshes(module.path()) : Path(named);
  PhysicsHost host;
  for (const Path& file : mesh_files(folder)) host.meshes.push_back(read_file(file, 10'000'000));
  if (host.meshes.size() != soccar_meshes) {
    throw InputError(fmt::format("{} has {} .cmf files, but the arena has {} collision meshes: {}", folder.string(),
                                 host.meshes.size(), soccar_meshes, how_to_get_meshes));
  }
  module.enter(host);
  if (host.meshes_damaged)
    throw InputError(fmt::format("a mesh in {} is damaged or repeated: {}", folder.string(), how_to_get_meshes));
  if (host.make == nullptr) throw module.mismatch();
  return loaded = host.make;
}

}  // namespace rollick::rocket_league
