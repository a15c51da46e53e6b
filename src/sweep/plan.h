#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/archive.h"
#include "core/settings.h"

namespace rollick {

inline constexpr Format sweep_format{"rollick-sweep", 1};

struct SweepRequest {
  std::string algorithm{};
  std::string env{};
  std::vector<std::string> words{};  ///< As SweepSpace takes them.
  Path config{};
  std::size_t seeds = 3;
  std::int64_t first_seed = 1;
  std::size_t samples = 0;
  std::int64_t episodes = 100;   ///< In the evaluation that scores a trial.
  std::vector<Setting> fixed{};  ///< Options for every trial, over those of `config`.
  bool quiet = false;
  bool stops_early = false;
};

struct SweepPoint {
  std::vector<std::string> settings;  ///< What sets it apart, as key=value.
  std::string config;                 ///< Every option, as TOML.
  std::string env_identity{};         ///< As it was when the sweep began.
};

/// All the trials of a sweep, which depend on nothing but this.
struct SweepPlan {
  /// Throws InputError for an unknown option or a value that it does not take.
  static SweepPlan make(const SweepRequest& request, const std::vector<Setting>& from_file);
  static SweepPlan read(const Path& path);
  std::string text(const Path& home) const;

  /// A point's options, with their paths as they are now.
  std::vector<Setting> settings_of(std::size_t point) const;

  std::size_t trials() const { return points.size() * seeds; }

  /// Whether this request made the plan, which may have been with the defaults of an earlier version.
  bool is_for(const SweepRequest& request, std::vector<Setting> from_file) const;

  std::string algorithm;
  std::string env;
  std::size_t seeds;
  std::int64_t first_seed;
  std::int64_t episodes;
  std::vector<SweepPoint> points{};
  bool stops_early = false;
  Path first_folder{};  ///< This and the next are as in Setting.
  Path folder{};
};

}  // namespace rollick
