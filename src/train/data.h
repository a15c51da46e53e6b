#pragma once

// The engine's side of logged data. The Python package reads and writes the files, each through its own library.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "envs/env_source.h"
#include "learn/replay/transitions.h"

namespace rollick {

/// Every function throws InputError.
class DataSource {
 public:
  struct Request {
    const EnvSource& env;
    bool needs_rewards;
    std::size_t episodes;  ///< For a source that plays them itself.
    std::uint64_t seed;
    std::int64_t max_steps;
  };

  virtual ~DataSource() = default;

  /// For a run with no env: the env.* settings that describe the data's spaces, less those that the user has given.
  virtual std::vector<Setting> infer_spaces(const std::vector<std::string>& given) const = 0;

  /// Checks the data against the env's spaces.
  virtual LoggedSteps read(const Request& request) const = 0;
};

struct DataHost {
  std::function<std::shared_ptr<const DataSource>(const std::string& name)> open;
  std::function<void(const Path& path, const EnvInfo& env, const LoggedSteps& steps)> write;
};

/// Call it once, before any other thread uses rollick.
void set_data_host(DataHost host);

/// Throws InputError, starting with `what`, if this process is not the Python package's.
const DataHost& data_host(const std::string& what);

}  // namespace rollick
