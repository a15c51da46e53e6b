#pragma once

// What the rocket_league module does for the env. All else is here, so that a bot needs no module.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "domains/rocket_league/rules/actions.h"

namespace rollick::rocket_league {

/// One arena with its cars, blue's first. One thread uses it at a time.
class Arena {
 public:
  virtual ~Arena() = default;

  virtual void set(const State& state) = 0;

  /// `seed` decides where a demolished car comes back.
  virtual void advance(std::span<const Controls> controls, std::size_t ticks, std::uint32_t seed) = 0;

  /// With the touches and the goal since the last call.
  virtual void read(State& state) = 0;
};

using MakeArena = std::unique_ptr<Arena> (*)(std::size_t team_size);

/// What the module's `rollick_module` is given. The number goes up when Arena, or anything that it takes, changes.
struct PhysicsHost {
  const char* build = ROLLICK_VERSION " 1";
  std::vector<std::string> meshes{};  ///< The files' bytes. Only the first call's are used.
  MakeArena make = nullptr;           ///< Left null by a module of another build, or if the meshes are damaged.
  bool meshes_damaged = false;        ///< Set by the module.
};

/// Loads the module and the meshes, once. `meshes` is a folder, or empty to look for one. Throws InputError, saying how
/// to get what is missing.
MakeArena load_physics(const std::string& meshes);

}  // namespace rollick::rocket_league
