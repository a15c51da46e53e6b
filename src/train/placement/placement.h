#pragma once

#include <string>
#include <vector>

#include "nn/modules.h"
#include "train/placement/jobs.h"

namespace rollick {

/// Which device each operation of a run is on, and how it computes there.
class Placement {
 public:
  struct Part {
    Job job;
    std::size_t batch;
  };

  void declare(Options& options);

  /// Call it before `settings` are applied. A new run.device drops the choices that were made under the old one.
  void prepare_for(const std::vector<Setting>& settings);

  /// Checks the names, and that the devices are there. Throws InputError.
  void finalize();

  /// Acting, learning, and perhaps advantages and envs.
  static std::vector<Part> parts_of(const Workload& workload, std::size_t threads);

  /// Places the parts that are left to "auto", by their timings, and records the choices in the options.
  void choose(const std::vector<Part>& parts);

  /// The same for all of a run's work. Throws InputError if its envs cannot step where placement.envs says.
  void choose(const Workload& workload, std::size_t threads);

  /// What is not decided is on the native device.
  Devices devices() const;
  const ComputeOptions& compute() const { return compute_; }
  bool names_a_module() const;

  /// As in "acting on cpu, learning on cuda:0", or "on cpu" if all are there.
  std::string describe(bool with_advantages) const;

 private:
  const Device& device_of(std::size_t operation) const;

  /// Why the envs cannot step beside the network as it is now placed; empty if they can.
  std::string obstacle_to_envs(const Workload& workload) const;

  std::string device_ = automatic_device;
  std::array<std::string, 3> chosen_{automatic_device, automatic_device, automatic_device};
  std::string envs_ = automatic_device;
  bool envs_too_ = false;
  ComputeOptions compute_;
};

}  // namespace rollick
