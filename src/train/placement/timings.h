#pragma once

// How long a job takes on each device: measured, and kept in the user's cache folder.

#include <string>
#include <vector>

#include "train/placement/jobs.h"

namespace rollick {

struct Timings {
  struct Curve {
    std::string device;
    std::vector<double> seconds;  ///< Of a call, at batches of 1, 2, 4 and so on. It ends where a call grows slow.

    /// Between its points on logarithmic scales, and in proportion beyond them.
    double at(std::size_t batch) const;
  };

  struct Crossover {
    std::size_t batch;   ///< The least batch at which `device` is the fastest.
    std::string device;  ///< The fastest until the next crossover.
  };

  /// With no curves, "cpu". The CPU also wins what is too close to call, since it alone needs no module.
  std::string fastest(std::size_t batch) const;
  std::vector<Crossover> crossovers() const;
  std::size_t points() const;

  std::vector<Curve> curves{};  ///< The first is of "cpu".
};

std::string describe_hardware();
Path timings_folder();

/// Measures the job on every available device, and caches the timings. A device that cannot be used gets a notice.
Timings measure_and_cache(const Job& job, const ComputeOptions& options);

/// Reads the cache. It measures if the cache is stale or corrupt, or is empty and there is a GPU; otherwise it loads at
/// most the module of the device that is fastest at `batch`.
Timings timings_for_auto(const Job& job, const ComputeOptions& options, std::size_t batch = 1);

}  // namespace rollick
