#include "train/placement/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/os/hardware.h"
#include "core/os/system.h"
#include "core/text.h"
#include "train/distributed/cluster.h"
#include "train/placement/low_precision.h"
#include "train/placement/timings.h"

namespace rollick {
namespace {

using kernels::LowPrecision;

constexpr std::array placed_operations{"acting", "learning", "advantages"};
constexpr std::size_t advantages_operation = 2;
constexpr std::size_t envs_operation = 3;

}  // namespace

void Placement::declare(Options& options) {
  options.add("run.device", device_,
              "cpu, torch-cpu, cuda, cuda:N or mps; or auto, to put each operation where it measures fastest.");
  options.add("run.precision", compute_.precision, {"auto", "tf32", "fp32", "bf16", "fp16"},
              "Of the matrix products. Where there is no tf32, it is fp32. auto is tf32, or bf16 where that is faster "
              "on the device cpu.");
  options.add("run.recompute", compute_.recompute,
              "On LibTorch: save memory by working activations out again in the backward pass.");
  options.add("run.graphs", compute_.graphs, "On CUDA: replay work of a fixed shape as one graph.");
  options.add("placement.acting", chosen_[0], "With run.device auto: the device that acts and evaluates.");
  options.add("placement.learning", chosen_[1], "The same for gradients and Adam.");
  options.add("placement.advantages", chosen_[2], "The same for PPO's advantages.");
  options.add("placement.envs", envs_, {"auto", "cpu", "device"},
              "Where PPO's envs step: on the CPU, or on the device that acts and learns.");
  options.assign_role(Role::resumable,
                      {"run.device", "run.precision", "run.recompute", "run.graphs", "placement.acting",
                       "placement.learning", "placement.advantages", "placement.envs"});
}

void Placement::declare_search(Options& options) {
  search_precision_ = automatic_device;
  options.add(
      "search.precision", search_precision_, {"auto", "fp32", "int8"},
      "On the device cpu: of the network's products while it plays. auto is int8 where that is faster for AlphaZero.");
  options.assign_role(Role::resumable, {"search.precision"});
}

ComputeOptions Placement::compute() const {
  ComputeOptions options = compute_;
  if (options.precision == automatic_device) options.precision = "tf32";
  return options;
}

void Placement::prepare_for(const std::vector<Setting>& settings) {
  if (std::ranges::count(settings, "run.precision", &Setting::name) > 0) keeps_cpu_in_fp32_ = false;
  if (std::ranges::find(settings, "run.device", &Setting::name) == settings.end()) return;
  chosen_.fill(automatic_device);
  envs_ = automatic_device;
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
      !find_device(chosen_[advantages_operation], compute()).has_kernels())
    throw InputError(fmt::format("the device {} cannot estimate advantages", chosen_[advantages_operation]));
}

std::vector<Placement::Part> Placement::parts_of(const Workload& workload, std::size_t threads) {
  std::vector<Part> parts{
      {acting_job(workload.acting, workload.acting_outputs, threads, workload.shares_batches), workload.acting_rows},
      {learning_job(workload.learning, threads), workload.learning_rows}};
  if (workload.horizon > 0) parts.push_back({advantages_job(workload.horizon), workload.acting_rows});
  if (workload.device_obstacle.empty()) parts.push_back({envs_job(workload, threads), workload.envs});
  return parts;
}

void Placement::choose(const std::vector<Part>& parts) {
  for (std::size_t i = 0; i < std::min(parts.size(), chosen_.size()) && device_ == automatic_device; ++i) {
    if (chosen_[i] == automatic_device)
      chosen_[i] = timings_for_auto(parts[i].job, compute(), parts[i].batch).fastest(parts[i].batch);
  }
  if (!device_of(1).is_native()) return;
  if (compute_.recompute)
    notice("run.recompute changes nothing on the device cpu, which holds the activations of only a few rows at a time");
  if (compute_.precision == "fp16") notice("learning is on the device cpu, which computes in fp32, not fp16");
  if (compute_.precision != "bf16") return;
  if (keeps_cpu_in_fp32_) {
    notice(
        "in a config of version 1 the device cpu computes in fp32, not bf16; give run.precision=bf16 to change that");
    compute_.precision = "tf32";
  } else if (!kernels::has_instructions(LowPrecision::bf16)) {
    notice("this processor has no instructions for bf16, so it computes in fp32");
  }
}

void Placement::choose_precisions(const Workload& workload) {
  const bool acts_here = device_of(0).is_native();
  if (compute_.precision == automatic_device) {
    const bool pays = acts_here && device_of(1).is_native() && pays_for(workload.learning, LowPrecision::bf16);
    compute_.precision = pays ? "bf16" : "tf32";
  }
  if (search_precision_ == automatic_device)
    search_precision_ =
        acts_here && workload.suits_int8 && pays_for(workload.acting, LowPrecision::int8) ? "int8" : "fp32";
  if (search_precision_ != "int8") return;
  if (!acts_here) return notice(fmt::format("search.precision changes nothing on the device {}", device_of(0).name()));
  if (!kernels::has_instructions(LowPrecision::int8)) notice(no_int8_instructions);
}

void Placement::check_precisions() const {
  const auto lacks = [this](std::size_t operation, LowPrecision precision) {
    return device_of(operation).is_native() && !kernels::has_instructions(precision);
  };
  if (compute_.precision == "bf16" && lacks(1, LowPrecision::bf16))
    throw InputError("this processor has no instructions for bf16");
  if (search_precision_ == "int8" && lacks(0, LowPrecision::int8))
    throw InputError("this processor has no instructions for int8");
}

// Under auto, the envs follow the learning to its device if a whole rollout is faster there, and acting goes with them.
void Placement::choose(const Workload& workload, std::size_t threads) {
  const std::vector<Part> parts = parts_of(workload, threads);
  const bool acting_is_free = device_ == automatic_device && chosen_[0] == automatic_device;
  choose(parts);
  if (acting_is_free && envs_ != "cpu" && parts.size() > envs_operation && chosen_[1] != "cpu") {
    const auto& [job, batch] = parts[envs_operation];
    if (envs_ == "device" || timings_for_auto(job, compute(), batch).fastest(batch) == chosen_[1]) {
      chosen_[0] = chosen_[1];
      envs_ = "device";
    }
  }
  choose_precisions(workload);
  const std::string obstacle = obstacle_to_envs(workload);
  if (envs_ == "device" && !obstacle.empty()) throw InputError("placement.envs is device, but " + obstacle);
  const bool named_a_gpu = device_ != automatic_device && device_of(1).is_asynchronous();
  envs_too_ = envs_ == "device" || (envs_ == automatic_device && named_a_gpu && obstacle.empty());
  if (device_ != automatic_device) return;
  envs_ = envs_too_ ? "device" : "cpu";
  if (envs_too_) chosen_[advantages_operation] = chosen_[1];
}

std::string Placement::obstacle_to_envs(const Workload& workload) const {
  if (!workload.device_obstacle.empty()) return workload.device_obstacle;
  const Device& device = device_of(1);
  if (device.is_native() || &device != &device_of(0))
    return "acting and learning are not together on one of LibTorch's devices; add --device cuda";
  const std::optional<detail::DeviceEnv> env = workload.env->for_device();
  if (env && device.can_step(*env)) return {};
  return fmt::format(
      "{} has no kernel for {}{}", device.name(), workload.env->info().name,
      device.has_kernels() ? "; compile the file that registers it with nvcc --expt-relaxed-constexpr" : "");
}

const Device& Placement::device_of(std::size_t operation) const {
  std::string name = device_ == automatic_device ? chosen_[operation] : device_;
  if (const std::size_t place = Cluster::current().index_on_host();
      place > 0 && name != "cpu" && name != automatic_device)
    name = device_of_rank(name, place, gpus().size());
  const ComputeOptions options = compute();
  const Device& device = find_device(name, options);
  if (operation == advantages_operation && !device.has_kernels()) return native_device();
  if (operation != 0 || !device.is_native()) return device;
  if (search_precision_ == "int8" && kernels::has_instructions(LowPrecision::int8))
    return native_device_in(LowPrecision::int8);
  return search_precision_.empty() && device_of(1).is_native() ? device : native_device();
}

Devices Placement::devices() const { return {&device_of(0), &device_of(1), &device_of(2), envs_too_}; }

bool Placement::names_a_module() const {
  const auto is_of_module = [](const std::string& name) { return name != "cpu" && name != automatic_device; };
  return is_of_module(device_) || envs_ == "device" || std::ranges::any_of(chosen_, is_of_module);
}

std::string Placement::describe(bool with_advantages) const {
  std::vector<std::string> parts;
  bool together = true;
  for (std::size_t i = 0; i < (with_advantages ? chosen_.size() : advantages_operation); ++i) {
    parts.push_back(fmt::format("{} on {}", placed_operations[i], device_of(i).name()));
    together = together && device_of(i).name() == device_of(0).name();
  }
  std::string text = together ? (envs_too_ ? "with its envs on " : "on ") + device_of(0).name() : joined(parts, ", ");
  if (&device_of(1) == &native_device_in(LowPrecision::bf16)) text += " in bf16";
  return &device_of(0) == &native_device_in(LowPrecision::int8) ? text + ", searching in int8" : text;
}

std::string Placement::dot_units() const {
  std::string text;
  for (const auto& [operation, precision] : {std::pair{1U, LowPrecision::bf16}, {0U, LowPrecision::int8}}) {
    if (&device_of(operation) == &native_device_in(precision))
      text += fmt::format(" with {}", kernels::dot_unit(precision).name);
  }
  return text;
}

}  // namespace rollick
