#include "train/run_profiler.h"

#include <fmt/format.h>

#include "core/text.h"
#include "kernels/peak.h"
#include "report/traces.h"

namespace rollick {
namespace {

constexpr std::size_t max_trace_spans = 100'000;  // About 9 MB of JSON.
constexpr double peak_seconds = 0.005;            // The core is already at speed.

}  // namespace

RunProfiler::RunProfiler(const Setup& setup, const Learner& learner, const RunFiles& files, double set_up_seconds)
    : setup_(setup),
      learner_(learner),
      files_(files),
      first_step_(learner.steps()),
      set_up_seconds_(set_up_seconds),
      profiler_(setup.threads(), setup.run().trace ? max_trace_spans : 0) {
  if (const std::optional<Workload> work = setup.workload()) listed_share_ = work->learning.listed_share();
  const Devices devices = setup.placement().devices();
  for (const Device* device : {devices.advantages, devices.acting, devices.learning}) {
    if (device->use()) gpu_ = device;
  }
}

void RunProfiler::sample_gpu() {
  constexpr double period = 0.1;  // NVML's own is longer.
  if (gpu_ == nullptr || (latest_ && since_sample_.seconds() < period)) return;
  const Zone zone(Activity::saving, "read GPU");
  since_sample_ = {};
  latest_ = gpu_->use();
  if (latest_ && latest_->utilization) utilization_.add(*latest_->utilization);
}

RunProfile RunProfiler::measure(const char* state) {
  RunProfile run{
      .profile = profiler_.profile(),
      .state = state,
      .env = setup_.run().env,
      .one_thread =
          setup_.env().game() != nullptr ? setup_.env().game()->game().one_thread() : setup_.env().info().one_thread,
      .workers_are_off = setup_.env().workers_are_off(),
      .listed_share = listed_share_,
      .steps = {static_cast<std::size_t>(first_step_), static_cast<std::size_t>(learner_.steps() - first_step_)},
      .arithmetic = learner_.arithmetic(),
      .peak_memory = peak_memory(),
      .cores = usable_cores(),
      .useful_threads = setup_.algorithm().useful_threads(),
      .parameters = learner_.parameter_count(),
      .tuning_hints = setup_.algorithm().tuning_hints(),
      .search = learner_.searched(),
      .ranks = ranks_};
  run.add_setup("set up", set_up_seconds_);
  if (gpu_ != nullptr) {
    run.gpu = gpu_->use();
    run.gpu_name = gpu_->name();
    if (utilization_.count > 0) run.gpu->utilization = utilization_.mean;
  }
  if (peak_ == 0) peak_ = kernels::measure_fma_peak(peak_seconds);
  run.peak = peak_;
  return run;
}

void RunProfiler::save() {
  const Zone zone(Activity::saving, "profile");
  write_file_atomically(files_.profile(), profile_json(measure("running")));
}

std::string RunProfiler::finish(bool interrupted, const std::function<void()>& close) {
  RunProfile run = measure(interrupted ? "interrupted" : "finished");
  const Stopwatch closing;
  if (close) close();
  if (learner_.steps() == first_step_) return {};  // Keep the existing profile, which has more to say.
  if (close) run.add_setup("close", closing.seconds());
  write_file_atomically(files_.profile(), profile_json(run));
  std::string text = profile_table(run, std::clamp<std::size_t>(terminal_columns().value_or(10'000) - 1, 40, 10'000));
  if (setup_.run().trace) {
    const Trace trace = profiler_.trace();
    write_file_atomically(files_.trace(), chrome_trace(trace));
    write_file_atomically(files_.folded_stacks(), folded_stacks(run.profile));
    text += fmt::format(
        "Trace for Perfetto{}: {}\nStacks for a flame graph: {}\n",
        trace.dropped > 0 ? fmt::format(", of the last {} zones", with_commas(std::ssize(trace.spans))) : "",
        on_one_line(files_.trace().string()), on_one_line(files_.folded_stacks().string()));
  }
  return text + "\n";
}

}  // namespace rollick
