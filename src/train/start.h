#pragma once

// What `train`, `resume` and a sweep's trials share. Every function throws InputError before any work.

#include <string>
#include <vector>

#include "core/settings.h"

#include "rollick/train.h"
#include "train/data.h"
#include "train/loop.h"
#include "train/run_folder.h"

namespace rollick {

struct RunRequest {
  std::string algorithm;
  std::string env;
  std::vector<Setting> from_file;                    ///< Overrides the preset.
  std::vector<Setting> given;                        ///< Overrides `from_file`.
  std::shared_ptr<EnvBuilder> builder{};             ///< Makes the env, if its name does not.
  std::shared_ptr<const DataSource> data{};          ///< In place of run.data.
  std::shared_ptr<EnvBuilder> evaluation_builder{};  ///< Makes eval.env, if its name does not.
  Slice slice{};
};

struct ResumeRequest {
  Path run;
  std::vector<Setting> given{};
  Path out{};                             ///< As in ResumeOptions.
  std::shared_ptr<EnvBuilder> builder{};  ///< This and the next are as in RunRequest.
  std::shared_ptr<EnvBuilder> evaluation_builder{};
  Slice slice{};
};

enum class Verbosity { none, summary, summary_and_progress };

struct CheckedRun {
  double bytes;
  std::string env_identity;
};

/// All that `start_run` would set up, before it places the work.
std::unique_ptr<Setup> finalized_setup(const RunRequest& request);

/// Makes every check that `start_run` would of the request.
CheckedRun check_run(const RunRequest& request);

/// A request's `from_file`, which only the first rank needs or reads. `path` may be empty.
std::vector<Setting> read_run_config(const Path& path);

/// Under a launcher, every rank calls this or `resume_run`, and the first rank's request counts.
TrainResult start_run(const RunRequest& request, const Path& out, Verbosity verbosity,
                      const IterationCallback& on_iteration = {});

TrainResult resume_run(const ResumeRequest& request, Verbosity verbosity, const IterationCallback& on_iteration = {});

}  // namespace rollick
