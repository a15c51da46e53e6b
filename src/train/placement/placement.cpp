#include "train/placement/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/os/hardware.h"
#include "core/os/system.h"
#include "core/text.h"
#include "train/distributed/cluster.h"
#include "train/placement/timings.h"

namespace rollick {
namespace {

constexpr std::array placed_operations{"acting", "learning", "advantages"};
constexpr std::size_t advantages_operation = 2;

}  // namespace

void Placement::declare(Options& options) {
  options.add("run.device", device_,
              "cpu, torch-cpu, cuda, cuda:N or mps; or auto, to put each operation where it measures fastest.");
  options.add("run.precision", compute_.precision, {"tf32", "fp32", "bf16", "fp16"},
              "On LibTorch: of the matrix products. Where there is no tf32, it is fp32.");
  options.add("run.recompute", compute_.recompute,
              "On LibTorch: save memory by working activations out again in the backward pass.");
  options.add("run.graphs", compute_.graphs, "On CUDA: replay work of a fixed shape as one graph.");
  options.add("placement.acting", chosen_[0], "With run.device auto: the device that acts and evaluates.");
  options.add("placement.learning", chosen_[1], "The same for gradients and Adam.");
  options.add("placement.advantages", chosen_[2], "The same for PPO's advantages.");
  options.assign_role(Role::resumable, {"run.device", "run.precision", "run.recompute", "run.graphs",
                                        "placement.acting", "placement.learning", "placement.advantages"});
}

void Placement::prepare_for(const std::vector<Setting>& settings) {
  if (std::ranges::find(settings, "run.device", &Setting::name) != settings.end()) chosen_.fill(automatic_device);
}

void Placement::finalize() {
  device_ = full_device_name(device_);
  for (std::size_t i = 0; i < chosen_.size(); ++i) {
    chosen_[i] = full_device_name(chosen_[i]);
    if (device_ != automatic_device && chosen_[i] != automatic_device && chosen_[i] != device_)
      throw InputError(fmt::format("placement.{} is {}, but run.device is {}; set one of them to auto",
                                   placed_operations[i], chosen_[i], device_));
  }
  devices();
  if (!chosen_[advantages_operation].starts_with("cuda") &&
      !find_device(chosen_[advantages_operation], compute_).has_kernels())
    throw InputError(fmt::format("the device {} cannot estimate advantages", chosen_[advantages_operation]));
}

std::vector<Placement::Part> Placement::parts_of(const Workload& workload, std::size_t threads) {
  std::vector<Part> parts{{acting_job(workload.acting, workload.acting_outputs, threads), workload.acting_rows},
                          {learning_job(workload.learning, threads), workload.learning_rows}};
  if (workload.horizon > 0) parts.push_back({advantages_job(workload.horizon), workload.acting_rows});
  return parts;
}

void Placement::choose(const std::vector<Part>& parts) {
  for (std::size_t i = 0; i < parts.size() && device_ == automatic_device; ++i) {
    if (chosen_[i] == automatic_device)
      chosen_[i] = timings_for_auto(parts[i].job, compute_, parts[i].batch).fastest(parts[i].batch);
  }
  if (&device_of(1) != &native_device()) return;
  if (compute_.recompute)
    notice("run.recompute changes nothing on the device cpu, which holds the activations of only a few rows at a time");
  if (compute_.precision.ends_with("16"))
    notice(fmt::format("learning is on the device cpu, which computes in fp32, not {}", compute_.precision));
}

const Device& Placement::device_of(std::size_t operation) const {
  std::string name = device_ == automatic_device ? chosen_[operation] : device_;
  if (const std::size_t place = Cluster::current().index_on_host();
      place > 0 && name != "cpu" && name != automatic_device)
    name = device_of_rank(name, place, gpus().size());
  const Device& device = find_device(name, compute_);
  return operation != advantages_operation || device.has_kernels() ? device : native_device();
}

Devices Placement::devices() const { return {&device_of(0), &device_of(1), &device_of(2)}; }

bool Placement::names_a_module() const {
  const auto is_of_module = [](const std::string& name) { return name != "cpu" && name != automatic_device; };
  return is_of_module(device_) || std::ranges::any_of(chosen_, is_of_module);
}

std::string Placement::describe(bool with_advantages) const {
  std::vector<std::string> parts;
  bool together = true;
  for (std::size_t i = 0; i < (with_advantages ? chosen_.size() : advantages_operation); ++i) {
    parts.push_back(fmt::format("{} on {}", placed_operations[i], device_of(i).name()));
    together = together && &device_of(i) == &device_of(0);
  }
  return together ? "on " + device_of(0).name() : joined(parts, ", ");
}

}  // namespace rollick
