#pragma once

#include <cstddef>
#include <vector>

#include "core/options.h"

namespace rollick {

/// One point of the settings that independent agents try.
struct QSetting {
  Schedule epsilon;
  Schedule learning_rate;
};

struct QOptions {
  double gamma = 0.99;
  Schedule learning_rate{{0.1}};
  Schedule epsilon{{0.1}};
  double initial_value = 0;
  std::size_t envs = 1;
  std::size_t agents = 1;
  std::vector<double> learning_rates{};
  std::vector<double> epsilons{};
  std::size_t horizon = 100;

  void declare(Options& options);

  /// Agent i has setting i / `agents`.
  std::vector<QSetting> settings() const;
  std::size_t all_agents() const { return agents * settings().size(); }
};

}  // namespace rollick
