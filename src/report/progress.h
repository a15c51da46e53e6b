#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/os/system.h"
#include "nn/device.h"

namespace rollick {

struct StageStatus {
  std::size_t number;
  std::size_t count;
  std::optional<double> success;
};

struct Status {
  std::int64_t steps = 0;
  std::optional<std::int64_t> total_steps{};
  double steps_per_second = 0;
  std::optional<double> mean_return{};
  std::optional<double> seconds_left{};
  std::optional<StageStatus> stage{};
  std::optional<DeviceUse> gpu{};
  std::string strength{};  ///< In a game, where it takes the place of the return.
};

std::string describe(const Status& status);

/// Progress on standard error: one live line on a terminal, and elsewhere plain lines, ever further apart.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  bool due() const { return watch_.seconds() >= next_; }
  void show(const std::string& line);

 private:
  Stopwatch watch_;
  double next_ = 0;
  bool line_open_ = false;
};

}  // namespace rollick
