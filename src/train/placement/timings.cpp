#include "train/placement/timings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "core/hash.h"
#include "core/os/hardware.h"
#include "core/os/system.h"
#include "core/text.h"
#include "kernels/targets.h"
#include "nn/modules.h"

namespace rollick {
namespace {

constexpr Format timings_format{"rollick-timings", 1};
constexpr std::size_t most_points = 17;
constexpr double failed_seconds = 1e9;  ///< Ends a curve, and loses to any real time.

std::mutex timings_mutex;  // Two measurements at once would spoil each other.

double seconds_of(const TimedWork& trial, std::size_t repeats) {
  const Stopwatch watch;
  trial(repeats);
  return std::max(watch.seconds(), 1e-9) / static_cast<double>(repeats);
}

/// The devices take turns, and each keeps its best, so that a slow spell favours none.
void add_points(const Job& job, std::size_t batch,
                const std::vector<std::pair<const Device*, Timings::Curve*>>& devices,
                std::vector<std::string>& failures) {
  constexpr int rounds = 4;
  constexpr double round_seconds = 0.002;
  constexpr std::size_t warm_up_calls = 3;  // The second captures a graph.
  std::vector<std::pair<TimedWork, Timings::Curve*>> trials;
  for (const auto& [device, curve] : devices) {
    try {
      TimedWork trial = job.prepare(*device, batch);
      if (!trial) continue;
      if (device->is_asynchronous()) trial(warm_up_calls);
      curve->seconds.push_back(seconds_of(trial, 1));
      trials.emplace_back(std::move(trial), curve);
    } catch (const Error& error) {
      if (device->is_native()) throw;
      curve->seconds.push_back(failed_seconds);
      failures.push_back(
          fmt::format("{} fails at {} from a batch of {}: {}", device->name(), job.operation, batch, error.what()));
    }
  }
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [trial, curve] : trials) {
      double& best = curve->seconds.back();
      best = std::min(best, seconds_of(trial, static_cast<std::size_t>(std::ceil(round_seconds / best))));
    }
  }
}

Timings measure(const Job& job, const ComputeOptions& options) {
  constexpr double slow_call = 0.15;
  constexpr std::size_t most_floats = std::size_t{1} << 24;
  Timings timings;
  for (const std::string& name : available_devices()) {
    try {
      timings.curves.push_back({find_device(name, options).name(), {}});
    } catch (const InputError& error) {
      notice(fmt::format("{} is left out: {}", name, error.what()));
    }
  }
  std::vector<std::string> failures;
  for (std::size_t point = 0; point < most_points && (point == 0 || job.floats_in_row << point <= most_floats);
       ++point) {
    std::vector<std::pair<const Device*, Timings::Curve*>> devices;
    for (Timings::Curve& curve : timings.curves) {
      if (curve.seconds.size() == point && (point == 0 || curve.seconds.back() < slow_call))
        devices.emplace_back(&find_device(curve.device, options), &curve);
    }
    const NoticeFilter quiet(NoticeFilter::Show::none);
    add_points(job, std::size_t{1} << point, devices, failures);
  }
  for (const std::string& failure : failures) notice(failure);
  std::erase_if(timings.curves, [](const Timings::Curve& curve) { return curve.seconds.empty(); });
  return timings;
}

std::string key_of(const Job& job, const ComputeOptions& options) {
  return fmt::format("{}\n{}\n{} {} {}\n{}", describe_hardware(), job.operation, options.precision, options.recompute,
                     options.graphs, job.shape);
}

Path file_of(const Job& job, const ComputeOptions& options) {
  return timings_folder() / fmt::format("{}-{:016x}.safetensors", job.operation, hash_of(key_of(job, options)));
}

std::string build_stamp() {
  static const std::string stamp = [] {
    std::uint64_t hash = 0;
    for (const Path& library : device_libraries()) hash = hash_of(read_file(library, 1'000'000'000), hash);
    return fmt::format(ROLLICK_VERSION " {:016x}", hash);
  }();
  return stamp;
}

/// Throws InputError if the file is stale or corrupt.
Timings read_timings(const Path& path, const std::string& key) {
  const Archive archive = Archive::read(path, timings_format);
  if (archive.text("key") != key || archive.text("build") != build_stamp()) throw InputError("it is stale");
  Timings timings;
  for (const std::string& device : available_devices()) {
    if (!archive.has(device)) continue;
    std::vector<double> seconds(archive.bytes(device).size() / sizeof(double));
    archive.get(device, seconds);
    if (seconds.empty() || seconds.size() > most_points ||
        !std::ranges::all_of(seconds, [](double each) { return each > 0 && std::isfinite(each); }))
      archive.reject("its times cannot be");
    timings.curves.push_back({device, std::move(seconds)});
  }
  if (!archive.has("cpu")) archive.reject("it has no times");
  return timings;
}

Timings measure_into_file(const Job& job, const ComputeOptions& options) {
  Timings timings = measure(job, options);
  const auto always_fails = [](const Timings::Curve& curve) { return curve.seconds[0] == failed_seconds; };
  if (std::ranges::any_of(timings.curves, always_fails)) return timings;  // The device may only be busy for now.
  Archive archive;
  archive.put_text("key", key_of(job, options));
  archive.put_text("build", build_stamp());
  for (const Timings::Curve& curve : timings.curves) archive.put(curve.device, curve.seconds);
  try {
    std::error_code ignored;
    std::filesystem::create_directories(timings_folder(), ignored);
    archive.write(file_of(job, options), timings_format);
  } catch (const Error& error) {
    notice(fmt::format("the timings are not cached ({}); ROLLICK_CACHE names another folder", error.what()));
  }
  return timings;
}

}  // namespace

double Timings::Curve::at(std::size_t batch) const {
  const double place = std::log2(static_cast<double>(std::max<std::size_t>(batch, 1)));
  const std::size_t below = std::min(static_cast<std::size_t>(place), seconds.size() - 1);
  const double growth = below + 1 < seconds.size() ? seconds[below + 1] / seconds[below] : 2;
  return seconds[below] * std::pow(growth, place - static_cast<double>(below));
}

std::string Timings::fastest(std::size_t batch) const {
  constexpr double close = 0.95;
  if (curves.empty()) return "cpu";
  // The median over this batch and its neighbours leaves a true crossover where it is, and drops one point's bad luck.
  const auto share_of_cpus_time = [&](const Curve& curve) {
    const auto at = [&](std::size_t rows) { return curve.at(rows) / curves[0].at(rows); };
    std::array shares{at(batch / 2), at(batch), at(2 * batch)};
    std::ranges::sort(shares);
    return shares[1];
  };
  const Curve& best = *std::ranges::min_element(curves, {}, share_of_cpus_time);
  return share_of_cpus_time(best) < close ? best.device : curves[0].device;
}

std::size_t Timings::points() const {
  std::size_t most = 0;
  for (const Curve& curve : curves) most = std::max(most, curve.seconds.size());
  return most;
}

std::vector<Timings::Crossover> Timings::crossovers() const {
  std::vector<Crossover> found;
  for (std::size_t batch = 1; batch < std::size_t{1} << points(); batch *= 2) {
    if (found.empty() || found.back().device != fastest(batch)) found.push_back({batch, fastest(batch)});
  }
  return found;
}

std::string describe_hardware() {
  std::string text = fmt::format("{}; {} cores with {}", processor_name(), usable_cores(), kernels::current_target());
  for (const std::string& name : available_gpus()) text += "; " + (name == "mps" ? name : gpus()[0].name);
  return text;
}

Path timings_folder() {
  const std::optional<std::string> named = environment_variable("ROLLICK_CACHE");
  return (named ? Path(*named) : user_cache_folder()) / "timings";
}

Timings measure_and_cache(const Job& job, const ComputeOptions& options) {
  const std::lock_guard lock(timings_mutex);
  return measure_into_file(job, options);
}

Timings timings_for_auto(const Job& job, const ComputeOptions& options, std::size_t batch) {
  if (available_devices().size() == 1) return {};
  const std::lock_guard lock(timings_mutex);
  const Path path = file_of(job, options);
  std::error_code ignored;
  const bool cached = std::filesystem::exists(path, ignored);
  if (!cached && available_gpus().empty()) return {};
  try {
    if (cached) {
      Timings timings = read_timings(path, key_of(job, options));
      find_device(timings.fastest(batch), options);
      return timings;
    }
    notice(fmt::format("timing {} on each device, once for this machine and shape; --device cpu skips that",
                       job.operation));
  } catch (const InputError&) {
    notice(fmt::format("the cached timings of {} are stale or corrupt, so it is timed again", job.operation));
  }
  return measure_into_file(job, options);
}

}  // namespace rollick
