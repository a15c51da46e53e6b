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

  /// For an algorithm that searches with its network.
  void declare_search(Options& options);

  /// Call it before `settings` are applied. A new run.device drops the choices that were made under the old one.
  void prepare_for(const std::vector<Setting>& settings);

  /// In version 1 of the config, the device cpu computed in fp32 whatever run.precision was.
  void keep_cpu_in_fp32() { keeps_cpu_in_fp32_ = true; }

  /// Checks the names, and that the devices are there. Throws InputError.
  void finalize();

  /// Acting, learning, and perhaps advantages and envs.
  static std::vector<Part> parts_of(const Workload& workload, std::size_t threads);

  /// Places the parts that are left to "auto", by their timings, and records the choices in the options.
  void choose(const std::vector<Part>& parts);

  /// The same for all of a run's work. Throws InputError if its envs cannot step where placement.envs says.
  void choose(const Workload& workload, std::size_t threads);

  /// Throws InputError if the device cpu lacks the instructions for a precision that is set.
  void check_precisions() const;

  /// What is not decided is on the native device.
  Devices devices() const;
  ComputeOptions compute() const;
  bool names_a_module() const;

  /// As in "acting on cpu, learning on cuda:0", "on cpu" if all are there, or "on cpu in bf16".
  std::string describe(bool with_advantages) const;

  /// The instructions of its low precisions, as in " with AMX". Empty if it has none.
  std::string dot_units() const;

 private:
  const Device& device_of(std::size_t operation) const;

  /// Once the devices are chosen.
  void choose_precisions(const Workload& workload);

  /// Why the envs cannot step beside the network as it is now placed; empty if they can.
  std::string obstacle_to_envs(const Workload& workload) const;

  std::string device_ = automatic_device;
  std::array<std::string, 3> chosen_{automatic_device, automatic_device, automatic_device};
  std::string envs_ = automatic_device;
  bool envs_too_ = false;
  ComputeOptions compute_{.precision = automatic_device};
  std::string search_precision_{};  ///< Empty if nothing searches.
  bool keeps_cpu_in_fp32_ = false;
};

}  // namespace rollick
