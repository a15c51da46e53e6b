#include "train/placement/tune.h"

#include <fmt/format.h>

#include "core/text.h"
#include "train/config_file.h"

namespace rollick {
namespace {

std::vector<Job>& registered_jobs() {
  static std::vector<Job> jobs;
  return jobs;
}

}  // namespace

void register_tuning_job(Job job) { registered_jobs().push_back(std::move(job)); }

std::vector<Tuned> tune(const RunRequest& request, const std::function<void(const Tuned&)>& on_result) {
  std::vector<Tuned> all;
  const auto add = [&](const Job& job, const std::string& subject, std::size_t batch, const ComputeOptions& options) {
    on_result(all.emplace_back(Tuned{job.operation, subject, batch, measure_and_cache(job, options)}));
  };
  const auto add_run = [&](const RunRequest& run, bool with_advantages) {
    const std::unique_ptr<Setup> setup = finalized_setup(run);
    const std::optional<Workload> workload = setup->workload();
    if (!workload)
      throw InputError(fmt::format("{} has a table and no network, so there is nothing to place", run.algorithm));
    for (const auto& [job, batch] : Placement::parts_of(*workload, setup->threads())) {
      const bool advantages = job.operation == "advantages";
      const NetworkSpec& network = job.operation == "learning" ? workload->learning : workload->acting;
      if (advantages && !with_advantages) continue;
      add(job,
          advantages ? job.shape
                     : fmt::format("{} parameters, {} thread(s)",
                                   with_commas(static_cast<std::int64_t>(network.parameter_count())), setup->threads()),
          request.algorithm.empty() ? 0 : batch, setup->placement().compute());
    }
  };
  if (!request.algorithm.empty()) {
    add_run(request, true);
    return all;
  }
  for (const bool large : {false, true}) {
    RunRequest run{"ppo", "cartpole",
                   parse_assignments({large ? "network.hidden=[512,512,512]" : "network.hidden=[64,64]"}),
                   request.given};
    run.from_file.insert(run.from_file.end(), request.from_file.begin(), request.from_file.end());
    add_run(run, large);
  }
  for (const Job& job : registered_jobs()) add(job, "", 0, {});
  return all;
}

}  // namespace rollick
