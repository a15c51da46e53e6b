// rollick._native, which only the package calls. python/rollick/_native.pyi describes it.

#include "bindings/data.h"
#include "bindings/python_env.h"
#include "cli/command_line.h"
#include "core/os/system.h"

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace nb = nanobind;
  nb::set_leak_warnings(false);  // A policy that is still alive at exit is no fault of the user's.
  rollick::use_utf8_paths();
  rollick::translate_errors();
  rollick::write_to_python_errors();
  rollick::host_python_envs();
  rollick::host_data();
  rollick::bind_games(module);
  rollick::bind_narde(module);
  rollick::bind_graphs(module);
  rollick::bind_policies(module);
  rollick::bind_runs(module);
  rollick::bind_deploy(module);
  rollick::bind_gym_vector_env(module);
  module.attr("version") = ROLLICK_VERSION;
  module.def("main", [](const std::vector<nb::bytes>& arguments) {
    std::vector<std::string> words;
    words.reserve(arguments.size());
    for (const nb::bytes& argument : arguments) words.emplace_back(argument.c_str(), argument.size());
    const nb::gil_scoped_release unlocked;
    rollick::redirect_standard_error(nullptr);
    return rollick::run_command_line(words);
  });
}
