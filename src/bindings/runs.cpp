// Training, and what is done with a policy.

#include <mutex>
#include <utility>

#include "bindings/data.h"
#include "bindings/python_env.h"
#include "commands/eval.h"
#include "commands/export.h"
#include "commands/games.h"
#include "core/os/signals.h"
#include "core/spaces.h"
#include "domains/proofs/query_engine.h"
#include "policy/inference_session.h"
#include "train/config_file.h"
#include "train/start.h"

namespace rollick {
namespace {

std::shared_ptr<EnvBuilder> builder_of(const nb::object& source) {
  return source.is_none() ? nullptr : make_python_builder(opener_of(source));
}

IterationCallback iteration_callback_of(const nb::object& callback) {
  if (callback.is_none()) return {};
  return [shared = share_object(callback)](std::int64_t steps, double seconds, const Metrics& metrics) {
    return with_python([&] {
      const nb::dict row;
      row["step"] = steps;
      row["seconds"] = seconds;
      for (const auto& [name, value] : metrics) row[nb::str(name.data(), name.size())] = value;
      const nb::object answer = (*shared)(row);
      return answer.is_none() || static_cast<bool>(nb::bool_(answer));
    });
  };
}

Verbosity verbosity_for(bool quiet) { return quiet ? Verbosity::none : Verbosity::summary_and_progress; }

/// The run's folder, and the signal that stopped it.
using RunOutcome = std::tuple<Path, int>;

RunOutcome train_run(const std::string& algorithm, const std::string& env, const nb::object& source,
                     const std::string& options, const std::optional<Path>& config, const std::optional<Path>& out,
                     bool quiet, const nb::object& callback, const nb::object& data) {
  const RunRequest request{algorithm,
                           env,
                           read_run_config(config.value_or(Path())),
                           settings_from(options),
                           builder_of(source),
                           data.is_none() ? nullptr : data_source_of(data)};
  const IterationCallback on_iteration = iteration_callback_of(callback);
  const nb::gil_scoped_release unlocked;
  const TrainResult result = start_run(request, out.value_or(Path()), verbosity_for(quiet), on_iteration);
  return {result.run, result.signal};
}

RunOutcome resume_folder(const Path& run, const nb::object& source, const std::string& options, bool quiet,
                         const nb::object& callback) {
  const std::shared_ptr<EnvBuilder> builder = builder_of(source);
  const IterationCallback on_iteration = iteration_callback_of(callback);
  const nb::gil_scoped_release unlocked;
  const TrainResult result = resume_run(run, settings_from(options), verbosity_for(quiet), on_iteration, builder);
  return {result.run, result.signal};
}

class LoadedPolicy {
 public:
  explicit LoadedPolicy(const Path& run) : stored_(StoredPolicy::read(run)) {}
  explicit LoadedPolicy(StoredPolicy stored) : stored_(std::move(stored)) {}

  const Policy& policy() const { return stored_.policy; }

  /// Each role's name and agents. Empty unless there are several.
  std::vector<std::pair<std::string, std::vector<std::string>>> roles() const {
    std::vector<std::pair<std::string, std::vector<std::string>>> all;
    for (const Policy* role : policy().roles()) all.emplace_back(role->role, role->agents);
    return all.size() > 1 ? all : decltype(all)();
  }

  LoadedPolicy* of_role(std::size_t index) const {
    return new LoadedPolicy({policy().roles().at(index)->without_other_roles(), stored_.source, stored_.trusted});
  }

  void act(const Rows<const float>& observations, const std::optional<Rows<const float>>& masks,
           std::optional<std::uint64_t> seed, const Rows<float>& actions, const Rows<float>& states) {
    const nb::gil_scoped_release unlocked;
    const std::lock_guard lock(mutex_);
    if (!session_) {
      constexpr std::size_t tile_rows = 64;
      const Signature& signature = signature_.emplace(policy(), "this policy");
      session_.emplace(signature, policy().inference(Actor::outputs_for(policy().spaces.actions, policy().network)),
                       tile_rows);
    }
    session_->act(view_of(observations), masks ? view_of(*masks) : ConstMatrixView(), seed, view_of(actions),
                  view_of(states));
  }

  Strategy strategy(const Rules& rules, const std::string& options) const {
    return strategy_for(std::make_shared<Policy>(policy()), stored_.source, rules, settings_from(options));
  }

  QueryEngine open_graph(const std::string& options) const { return {settings_from(options), &stored_}; }

  std::string export_to(const Path& out, const std::string& format, const std::string& precision,
                        const std::optional<std::string>& env, const nb::object& source) const {
    ExportRequest request{out, format, precision};
    if (env) request.env = choice_of(*env, source);
    return interruptibly([&] { return export_policy(stored_, request).json(); });
  }

  /// The fields of an Evaluation, or else the signal that interrupted it.
  nb::object play(const std::optional<std::string>& env, const nb::object& source, const std::string& options,
                  const nb::dict& plan) const {
    EvaluateRequest request{{.episodes = nb::cast<std::int64_t>(plan["episodes"]),
                             .seed = nb::cast<std::int64_t>(plan["seed"]),
                             .stochastic = nb::cast<bool>(plan["stochastic"]),
                             .threads = nb::cast<int>(plan["threads"]),
                             .device = nb::cast<std::string>(plan["device"])},
                            std::nullopt,
                            settings_from(options),
                            {nb::cast<bool>(plan["render"]), nb::cast<Path>(plan["record"])}};
    if (env) request.env = choice_of(*env, source);
    const StopSignals signals;
    try {
      const Evaluation all = [&] {
        const nb::gil_scoped_release unlocked;
        return evaluate(stored_, request);
      }();
      if (StopSignals::received() == 0) {
        return nb::make_tuple(all.episodes, all.mean_return, all.std_return, all.min_return, all.max_return,
                              all.mean_length, all.cut_short, all.role_returns);
      }
    } catch (const Error&) {
      if (StopSignals::received() == 0) throw;
    }
    return nb::int_(StopSignals::received());
  }

 private:
  StoredPolicy stored_;
  std::mutex mutex_;
  std::optional<Signature> signature_;
  std::optional<InferenceSession> session_;
};

std::vector<std::string> option_names(const std::string& algorithm) {
  const Setup setup(algorithm, EnvChoice{"", make_fixed_builder({})});
  std::vector<std::string> names;
  for (const Option& option : setup.options().all()) names.push_back(option.name);
  return names;
}

}  // namespace

void bind_runs(nb::module_& module) {
  const auto optional = [] { return nb::arg().none(); };
  module.def("train", train_run, nb::arg(), nb::arg(), optional(), nb::arg(), optional(), optional(), nb::arg(),
             optional(), optional());
  module.def("resume", resume_folder, nb::arg(), optional(), nb::arg(), nb::arg(), optional());
  module.def("option_names", option_names);
  nb::class_<LoadedPolicy>(module, "Policy")
      .def(nb::init<const Path&>())
      .def_prop_ro("algorithm", [](const LoadedPolicy& self) { return self.policy().algorithm; })
      .def_prop_ro("env", [](const LoadedPolicy& self) { return self.policy().env; })
      .def_prop_ro("steps", [](const LoadedPolicy& self) { return self.policy().steps; })
      .def_prop_ro("masked", [](const LoadedPolicy& self) { return self.policy().masked; })
      .def_prop_ro("is_greedy", [](const LoadedPolicy& self) { return self.policy().is_greedy(); })
      .def_prop_ro("state_size", [](const LoadedPolicy& self) { return self.policy().network.state_size(); })
      .def_prop_ro("layout", [](const LoadedPolicy& self) { return self.policy().layout; })
      .def_prop_ro("flat", [](const LoadedPolicy& self) { return to_python(self.policy().spaces); })
      .def_prop_ro("roles", &LoadedPolicy::roles)
      .def("of_role", &LoadedPolicy::of_role)
      .def("save", [](const LoadedPolicy& self, const Path& path) { write_policy(path, self.policy()); })
      .def("act", &LoadedPolicy::act, nb::arg(), optional(), optional(), nb::arg().noconvert(), nb::arg().noconvert())
      .def("export", &LoadedPolicy::export_to, nb::arg(), nb::arg(), nb::arg(), optional(), optional())
      .def("strategy", &LoadedPolicy::strategy)
      .def("open_graph", &LoadedPolicy::open_graph)
      .def("play", &LoadedPolicy::play, optional(), optional(), nb::arg(), nb::arg());
}

}  // namespace rollick
