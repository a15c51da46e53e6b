#pragma once

// What each command prints on standard output: text for people, or one JSON object.

#include <string>

#include "bench/bench.h"
#include "commands/collect.h"
#include "commands/printing.h"
#include "commands/stored_policy.h"
#include "envs/conformance.h"
#include "rollick/train.h"
#include "sweep/sweep.h"

namespace rollick {

/// A path as one word of a command, which no flag can be taken for.
std::string path_word(const Path& path);

std::string describe(const TrainResult& result, bool json);
std::string describe(const Collected& collected, const CollectRequest& request, bool json);
std::string describe(const Evaluation& evaluation, const EvaluateOptions& options, bool json);
std::string describe(const BenchResult& result, bool json);
std::string describe(const SweepResult& result, bool json);
std::string describe(const std::vector<Check>& checks, bool json);
std::string describe_report(const Path& page, bool json);

/// The algorithms, envs and benchmarks. The JSON has the options too.
std::string catalogue(bool json);

/// The command to paste after one that ended with `result`, or that evaluated `run`.
std::string next_command(const TrainResult& result);
std::string next_command(const SweepResult& result);
std::string next_command(const StoredPolicy& stored, const Path& run);

}  // namespace rollick
