// What is done with a policy.

#include <mutex>
#include <utility>

#include "bindings/python_env.h"
#include "commands/eval.h"
#include "commands/export.h"
#include "commands/games.h"
#include "core/os/signals.h"
#include "core/spaces.h"
#include "domains/proofs/query_engine.h"
#include "policy/inference_session.h"
#include "sweep/ranking.h"

namespace rollick {
namespace {

class LoadedPolicy {
 public:
  explicit LoadedPolicy(const Path& run) : stored_(StoredPolicy::read_any(run)) {}
  explicit LoadedPolicy(StoredPolicy stored) : stored_(std::move(stored)) {}

  const StoredPolicy& stored() const { return stored_; }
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
    session_for(acting_, {})
        .act(view_of(observations), masks ? view_of(*masks) : ConstMatrixView(), seed, view_of(actions),
             view_of(states));
  }

  /// Fills each row of `outputs` with Actor::outputs_for, and then with as much of the output "value" as it has room
  /// for. MuZero's value is one number.
  void evaluate(const Rows<const float>& observations, const std::optional<Rows<const float>>& masks,
                const Rows<float>& states, const Rows<float>& outputs) {
    const nb::gil_scoped_release unlocked;
    const std::lock_guard lock(mutex_);
    const MatrixView out = view_of(outputs);
    const std::size_t acting = Actor::output_width(policy().spaces.actions);
    const std::optional<WorldModel>& model = policy().model;
    const auto see = [&](std::size_t row, const float* all) {
      const float* value = all + acting + policy().network.state_size();
      std::copy_n(value, out.columns - acting, std::copy_n(all, acting, out[row]));
      if (model && out.columns > acting) out[row][acting] = model->shape.support().read(value);
    };
    Matrix actions(out.rows, action_size(policy().spaces.actions));
    (out.columns > acting ? session_for(valuing_, "value") : session_for(acting_, {}))
        .act(view_of(observations), masks ? view_of(*masks) : ConstMatrixView(), std::nullopt, actions, view_of(states),
             see);
  }

  Strategy strategy(const Rules& rules, const std::string& options) const {
    policy().require_network(stored_.source);
    return strategy_for(std::make_shared<Policy>(policy()), stored_.source, rules, settings_from(options));
  }

  QueryEngine open_graph(const std::string& options) const { return {settings_from(options), &stored_}; }

  std::string export_to(const Path& out, const std::string& format, const std::string& precision,
                        const std::optional<std::string>& env, const nb::object& source) const {
    policy().require_network(stored_.source);
    ExportRequest request{out, format, precision};
    if (env) request.env = choice_of(*env, source);
    return interruptibly([&] { return export_policy(stored_, request).json(); });
  }

 private:
  InferenceSession& session_for(std::optional<InferenceSession>& session, const std::string& extra_output) {
    constexpr std::size_t tile_rows = 64;
    if (session) return *session;
    policy().require_network("this policy");
    const NetworkSpec& network = policy().network;
    const Signature& signature = signature_ ? *signature_ : signature_.emplace(policy(), "this policy");
    std::vector<std::string> names = Actor::outputs_for(policy().spaces.actions, network);
    if (!extra_output.empty()) names.push_back(extra_output);
    return session.emplace(signature, policy().inference(names), tile_rows,
                           extra_output.empty() ? 0 : network.layers[network.output(extra_output)].width);
  }

  StoredPolicy stored_;
  std::mutex mutex_;
  std::optional<Signature> signature_;
  std::optional<InferenceSession> acting_;
  std::optional<InferenceSession> valuing_;
};

/// A policy file with this description and these arrays, each of float32, float64 or bytes.
nb::bytes pack_policy(const std::string& description,
                      const std::map<std::string, nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>& arrays) {
  Archive archive;
  archive.put_text("policy", description);
  for (const auto& [name, array] : arrays) {
    if (array.dtype() == nb::dtype<float>()) {
      archive.refer_to(name, std::span(static_cast<const float*>(array.data()), array.size()));
    } else if (array.dtype() == nb::dtype<double>()) {
      archive.refer_to(name, std::span(static_cast<const double*>(array.data()), array.size()));
    } else {
      archive.refer_to(name, std::span(static_cast<const char*>(array.data()), array.nbytes()));
    }
  }
  return to_bytes(archive.serialize(policy_format));
}

/// `baseline` is a `rollick._evaluation.Baseline`.
ActionFunction action_function_of(const nb::object& baseline, const EnvInfo& env) {
  return with_python([&]() -> ActionFunction {
    baseline.attr("meet")(to_python(env.spec), env.layout, env.has_masks);
    return [shared = share_object(baseline), choices = choice_count(env.spec.actions)](
               std::span<const float> observation, const float* mask, std::span<float> action) {
      with_python([&] {
        shared->attr("act")(lent(observation), lent(std::span(mask, mask != nullptr ? choices : 0)), lent(action));
      });
    };
  });
}

/// `home` is the policy whose env and env options are played in, if any.
Evaluation evaluate_player(const LoadedPolicy* player, const nb::object& baseline, const LoadedPolicy* home,
                           EvaluateRequest& request) {
  if (player != nullptr && player == home) return rollick::evaluate(player->stored(), request);
  std::unique_ptr<Setup> setup;
  if (home != nullptr) {
    setup = home->stored().setup(request.env, request.given);
  } else {
    setup = std::make_unique<Setup>("ppo", request.env.value_or(EnvChoice()));
    setup->apply(request.given, Origin::user);
    setup->restore_env({});
  }
  if (player == nullptr) {
    request.function = action_function_of(baseline, setup->env().info());
    return evaluate_in(*setup, nullptr, request);
  }
  player->policy().require_network(player->stored().source);
  if (request.options.stochastic) player->policy().require_probabilities();
  setup->check_fits(player->policy(), player->stored().source);
  return evaluate_in(*setup, &player->policy(), request);
}

/// The fields of an Evaluation, or else the signal that interrupted it.
nb::object play(const nb::object& player, const LoadedPolicy* home, const std::optional<std::string>& env,
                const nb::object& source, const std::string& options, const nb::dict& plan) {
  EvaluateRequest request{.options = {.episodes = nb::cast<std::int64_t>(plan["episodes"]),
                                      .seed = nb::cast<std::int64_t>(plan["seed"]),
                                      .stochastic = nb::cast<bool>(plan["stochastic"]),
                                      .threads = nb::cast<int>(plan["threads"]),
                                      .device = nb::cast<std::string>(plan["device"])},
                          .given = settings_from(options),
                          .rendering = {nb::cast<bool>(plan["render"]), nb::cast<Path>(plan["record"])},
                          .seeds = nb::cast<std::vector<std::uint64_t>>(plan["seeds"])};
  if (env) request.env = choice_of(*env, source);
  const LoadedPolicy* policy = nb::isinstance<LoadedPolicy>(player) ? nb::cast<const LoadedPolicy*>(player) : nullptr;
  const StopSignals signals;
  try {
    const Evaluation all = [&] {
      const nb::gil_scoped_release unlocked;
      return evaluate_player(policy, player, home, request);
    }();
    if (StopSignals::received() == 0) {
      return nb::make_tuple(all.episodes, all.mean_return, all.std_return, all.min_return, all.max_return,
                            all.mean_length, all.cut_short, all.role_returns, all.returns, all.lengths);
    }
  } catch (const Error&) {
    if (StopSignals::received() == 0) throw;
  }
  return nb::int_(StopSignals::received());
}

}  // namespace

void bind_policies(nb::module_& module) {
  const auto optional = [] { return nb::arg().none(); };
  nb::class_<LoadedPolicy>(module, "Policy")
      .def(nb::init<const Path&>())
      .def_static("from_bytes",
                  [](const nb::bytes& file, bool trusted) {
                    const std::string source = "the policy";
                    return new LoadedPolicy({parse_policy(view_of(file), source), source, trusted});
                  })
      .def("to_bytes", [](const LoadedPolicy& self) { return to_bytes(serialize(self.policy())); })
      .def_prop_ro("trusted", [](const LoadedPolicy& self) { return self.stored().trusted; })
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
      .def("evaluate", &LoadedPolicy::evaluate, nb::arg(), optional(), nb::arg().noconvert(), nb::arg().noconvert())
      .def("export", &LoadedPolicy::export_to, nb::arg(), nb::arg(), nb::arg(), optional(), optional())
      .def("strategy", &LoadedPolicy::strategy)
      .def("open_graph", &LoadedPolicy::open_graph);
  module.def("pack_policy", pack_policy);
  module.def("play", play, nb::arg(), optional(), optional(), optional(), nb::arg(), nb::arg());
  module.def("interval_of_mean", interval_of_mean);
}

}  // namespace rollick
