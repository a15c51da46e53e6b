#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "train/setup.h"

namespace rollick {

/// A policy that was read from a run or a file. Every function throws InputError.
struct StoredPolicy {
  /// `run` is a run folder, which stands for its last policy, or a policy file.
  static StoredPolicy read(const Path& run);

  /// The same, but it may be a model that takes no actions.
  static StoredPolicy read_any(const Path& run);

  /// The setup in which to play it: its own env with its own options, or else `env`. `given` are env.* options that
  /// override the stored ones.
  std::unique_ptr<Setup> setup(const std::optional<EnvChoice>& env = {}, const std::vector<Setting>& given = {}) const;

  Policy policy;
  std::string source;
  /// The policy was named by its run's folder. A bare file may have come from anyone, so no code that it names is
  /// loaded unless the user names it too.
  bool trusted = false;
};

}  // namespace rollick
