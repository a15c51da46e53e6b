#pragma once

#include "bindings/python.h"
#include "envs/python_env.h"

namespace rollick {

/// `source` is a `rollick._envs.source.EnvSource`.
PythonOpener opener_of(nb::object source);

/// The env of that name, made by `source` unless that is None.
EnvChoice choice_of(const std::string& name, const nb::object& source);

/// Lets the engine open gym: envs and draw episodes.
void host_python_envs();

}  // namespace rollick
