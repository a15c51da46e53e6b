// Training, sweeps and reports.

#include <utility>

#include "bindings/data.h"
#include "bindings/python_env.h"
#include "cli/output.h"
#include "cli/solve_output.h"
#include "commands/report.h"
#include "core/os/system.h"
#include "sweep/solve/solve.h"
#include "sweep/sweep.h"
#include "train/config_file.h"
#include "train/option_names.h"
#include "train/start.h"

namespace rollick {
namespace {

std::shared_ptr<EnvBuilder> builder_of(const nb::object& source) {
  return source.is_none() ? nullptr : make_python_builder(opener_of(source));
}

/// An Iteration that Python may hold on to for longer than it is valid.
struct IterationHandle {
  const Iteration& get() const {
    if (iteration == nullptr) throw InputError("that iteration is over; use its policy and `log` inside the callback");
    return *iteration;
  }

  const Iteration* iteration;
};

IterationCallback iteration_callback_of(const nb::object& callback) {
  if (callback.is_none()) return {};
  return [shared = share_object(callback)](const Iteration& iteration) {
    return with_python([&] {
      const nb::dict row;
      row["step"] = iteration.status.steps;
      row["seconds"] = iteration.seconds;
      for (const auto& [name, value] : iteration.metrics) row[nb::str(name.data(), name.size())] = value;
      const nb::object handle = nb::cast(IterationHandle{&iteration});
      const auto end = [](IterationHandle* ended) { ended->iteration = nullptr; };
      const std::unique_ptr<IterationHandle, decltype(end)> guard(nb::inst_ptr<IterationHandle>(handle));
      return nb::cast<bool>((*shared)(row, handle));
    });
  };
}

/// The run's folder, and the signal that stopped it.
using RunOutcome = std::tuple<Path, int>;

/// `plan` has what `train` and `resume` share: "shows_progress", "quiet" and "callback".
template <typename Run>
RunOutcome run_as_planned(const nb::dict& plan, const Run& run) {
  const Verbosity verbosity =
      nb::cast<bool>(plan["shows_progress"]) ? Verbosity::summary_and_progress : Verbosity::none;
  const IterationCallback on_iteration = iteration_callback_of(plan["callback"]);
  std::optional<NoticeFilter> filter;
  if (nb::cast<bool>(plan["quiet"])) filter.emplace(NoticeFilter::Show::none);
  const nb::gil_scoped_release unlocked;
  const TrainResult result = run(verbosity, on_iteration);
  return {result.run, result.signal};
}

RunOutcome train_run(const std::string& algorithm, const std::string& env, const std::string& options,
                     const nb::dict& plan) {
  const nb::object data = plan["data"];
  const RunRequest request{algorithm,
                           env,
                           read_run_config(nb::cast<Path>(plan["config"])),
                           settings_from(options),
                           builder_of(plan["source"]),
                           data.is_none() ? nullptr : data_source_of(data),
                           builder_of(plan["eval_source"])};
  const auto out = nb::cast<Path>(plan["out"]);
  return run_as_planned(plan, [&](Verbosity verbosity, const IterationCallback& on_iteration) {
    return start_run(request, out, verbosity, on_iteration);
  });
}

RunOutcome resume_folder(const Path& run, const std::string& options, const nb::dict& plan) {
  const ResumeRequest request{run, settings_from(options), nb::cast<Path>(plan["out"]), builder_of(plan["source"]),
                              builder_of(plan["eval_source"])};
  return run_as_planned(plan, [&](Verbosity verbosity, const IterationCallback& on_iteration) {
    return resume_run(request, verbosity, on_iteration);
  });
}

/// The JSON of `rollick sweep`, and the signal that stopped it.
std::tuple<std::string, int> run_sweep(const std::string& algorithm, const std::string& env, const std::string& options,
                                       const nb::dict& plan) {
  const SweepRequest request{algorithm,
                             env,
                             nb::cast<std::vector<std::string>>(plan["words"]),
                             nb::cast<Path>(plan["config"]),
                             nb::cast<std::size_t>(plan["seeds"]),
                             nb::cast<std::int64_t>(plan["seed"]),
                             nb::cast<std::size_t>(plan["samples"]),
                             nb::cast<std::int64_t>(plan["episodes"]),
                             settings_from(options),
                             nb::cast<bool>(plan["quiet"]),
                             nb::cast<bool>(plan["stop_early"])};
  const auto out = nb::cast<Path>(plan["out"]);
  const auto threads = nb::cast<std::size_t>(plan["threads"]);
  std::optional<LentPythonEnv> object;
  if (is_python_object(env)) object.emplace(env, opener_of(plan["source"]));
  const nb::gil_scoped_release unlocked;
  const SweepResult result = sweep(request, out, threads);
  return {describe(result, /*json=*/true), result.signal};
}

/// The JSON of `rollick solve`, and the signal that stopped it.
std::tuple<std::string, int> run_solve(const std::string& env, const std::string& options, const nb::dict& plan) {
  const SolveRequest request{.env = env,
                             .words = nb::cast<std::vector<std::string>>(plan["words"]),
                             .config = nb::cast<Path>(plan["config"]),
                             .fixed = settings_from(options),
                             .algorithms = nb::cast<std::vector<std::string>>(plan["algorithms"]),
                             .seconds = nb::cast<std::optional<double>>(plan["seconds"]),
                             .steps = nb::cast<std::optional<std::int64_t>>(plan["steps"]),
                             .seed = nb::cast<std::int64_t>(plan["seed"]),
                             .threads = nb::cast<std::size_t>(plan["threads"]),
                             .quiet = nb::cast<bool>(plan["quiet"])};
  const auto out = nb::cast<Path>(plan["out"]);
  std::optional<LentPythonEnv> object;
  if (is_python_object(env)) object.emplace(env, opener_of(plan["source"]));
  const nb::gil_scoped_release unlocked;
  const Solution solution = solve(request, out);
  return {describe(solution, /*json=*/true), solution.signal};
}

/// The flat spaces and the layout.
nb::object flat_spaces_of(const std::string& env, const nb::object& source, const std::string& options) {
  const EnvInfo info = ConfiguredEnv(choice_of(env, source), settings_from(options)).source().info();
  return nb::make_tuple(to_python(info.spec), info.layout);
}

nb::bytes untrained_policy(const std::string& algorithm, const std::string& env, const nb::object& source,
                           const std::string& options) {
  const NoticeFilter filter(NoticeFilter::Show::none);
  Setup setup(algorithm, choice_of(env, source));
  setup.apply(with_full_names(setup, settings_from(options)), Origin::user);
  return to_bytes(serialize(setup.untrained_policy()));
}

}  // namespace

void bind_runs(nb::module_& module) {
  const auto optional = [] { return nb::arg().none(); };
  nb::class_<IterationHandle>(module, "Iteration")
      .def_prop_ro("run",
                   [](const IterationHandle& self) {
                     return self.get().run.empty() ? std::nullopt : std::optional(self.get().run);
                   })
      .def_prop_ro("status", [](const IterationHandle& self) { return describe(self.get().status); })
      .def_prop_ro("seconds_left", [](const IterationHandle& self) { return self.get().status.seconds_left; })
      .def("policy", [](const IterationHandle& self) { return to_bytes(serialize(self.get().policy())); })
      .def("add_metric", [](const IterationHandle& self, const std::string& name, double value) {
        self.get().add_metric(name, value);
      });
  module.def("train", train_run);
  module.def("resume", resume_folder);
  module.def("sweep", run_sweep);
  module.def("solve", run_solve);
  module.def("report", [](const std::vector<Path>& runs, const Path& out) { return write_report(runs, out); });
  module.def("flat_spaces_of", flat_spaces_of, nb::arg(), optional(), nb::arg());
  module.def("untrained_policy", untrained_policy, nb::arg(), nb::arg(), optional(), nb::arg());
}

}  // namespace rollick
