#pragma once

// What a run starts from: its options, and any first policy or data. Every function throws InputError.

#include <memory>
#include <optional>
#include <string>

#include "train/start.h"

namespace rollick {

/// The policy that run.init names.
struct Initial {
  std::string source;
  Policy policy;
};

struct Sources {
  std::optional<Initial> initial;
  std::optional<LoggedSteps> data;
};

/// Lays the request over the preset, and finalises it.
Sources prepare(Setup& setup, const RunRequest& request);

std::optional<Initial> read_initial(const Setup& setup);

/// The policy, once it is known to suit the setup; or null.
const Policy* checked_initial(const std::optional<Initial>& initial, const Setup& setup);

/// Null if the run has no data.
std::shared_ptr<const DataSource> open_data(const Setup& setup, const std::shared_ptr<const DataSource>& given);

std::optional<LoggedSteps> read_data(const Setup& setup, const DataSource* data);

}  // namespace rollick
