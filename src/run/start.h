#pragma once

// What `train`, `resume` and a sweep's trials share. Every function throws InputError before any work.

#include <string>
#include <vector>

#include "core/settings.h"
#include "rollick/train.h"
#include "run/run_folder.h"

namespace rollick {

struct RunRequest {
  std::string algorithm;
  std::string env;
  std::vector<Setting> from_file;  ///< Laid over the preset,
  std::vector<Setting> given;      ///< and these over them.
};

enum class Telling { none, findings, findings_and_progress };

struct CheckedRun {
  double bytes;
  std::string env_identity;
};

/// Makes every check that `start_run` would of the request.
CheckedRun check_run(const RunRequest& request);

TrainResult start_run(const RunRequest& request, const Path& out, Telling telling);
TrainResult resume_run(const Path& run, const std::vector<Setting>& given, Telling telling);

}  // namespace rollick
