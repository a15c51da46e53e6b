#pragma once

#include <optional>
#include <vector>

#include "commands/stored_policy.h"
#include "rollick/runner.h"
#include "train/start.h"

namespace rollick {

struct DistillRequest {
  Path teacher{};
  std::optional<EnvChoice> env{};
  std::vector<Setting> from_file{};
  std::vector<Setting> given{};
  Path out{};
};

struct Distilled {
  struct Side {
    std::size_t parameters;
    std::size_t bytes;  ///< Of its file.
    Latency latency;
    Evaluation evaluation;
  };

  TrainResult run;
  std::vector<Side> sides{};  ///< The teacher and the student, on the same episodes. Empty after a signal.
};

/// Trains a student in a run folder of its own, which `resume` takes as any other. Throws InputError before any work.
Distilled distill(const DistillRequest& request);

}  // namespace rollick
