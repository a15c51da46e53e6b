#pragma once

#include <optional>
#include <string>
#include <vector>

#include "envs/env_source.h"

namespace rollick {

struct CollectRequest {
  std::string run{};  ///< A run folder, a policy file, or "random".
  Path out{};
  std::size_t episodes = 100;
  std::uint64_t seed = 0;
  bool stochastic = false;
  std::optional<EnvChoice> env{};
  std::vector<Setting> given{};  ///< env.* options.
};

struct Collected {
  std::string env;
  std::size_t steps;
  double mean_return;
};

/// Writes what a policy or a random player does as an .npz file. It replaces no file. Throws InputError.
Collected collect(const CollectRequest& request);

}  // namespace rollick
