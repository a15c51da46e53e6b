#pragma once

// Crossing between Python and the engine, which runs without the GIL.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <string>
#include <vector>

#include "core/matrix.h"
#include "core/os/signals.h"
#include "core/settings.h"
#include "core/work_limit.h"
#include "rollick/error.h"
#include "rollick/spaces.h"

namespace rollick {

namespace nb = nanobind;

template <typename T>
using Rows = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <typename T>
View<T> view_of(const Rows<T>& array) {
  return {array.data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <typename T>
using Numbers = nb::ndarray<nb::numpy, T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// The array is valid only during the call that it is passed to.
template <typename T>
nb::object lent(std::span<T> numbers) {
  return nb::cast(Numbers<T>(numbers.data(), {numbers.size()}, nb::handle()), nb::rv_policy::reference);
}

inline nb::bytes to_bytes(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}  // NOLINT(modernize-return-braced-init-list)
inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// A Python object that may be copied and dropped without the GIL.
using SharedObject = std::shared_ptr<const nb::object>;
SharedObject share_object(nb::object object);

/// If `error` is one of the Python package's own errors, throws the engine's equivalent.
void throw_if_ours(const nb::python_error& error);

/// Runs `call` with the GIL. An exception of the user's passes through the engine whole.
template <typename Call>
auto with_python(const Call& call) {
  const nb::gil_scoped_acquire gil;
  try {
    return call();
  } catch (const nb::python_error& error) {
    throw_if_ours(error);
    throw;
  }
}

/// Runs `work` without the GIL. Ctrl-C ends it, and is then passed on to Python.
template <typename Work>
auto interruptibly(const Work& work) {
  int signal = 0;
  try {
    const StopSignals signals;
    const nb::gil_scoped_release unlocked;
    try {
      auto result = work();
      stop_if_asked();
      return result;
    } catch (const Error&) {
      signal = StopSignals::received();
      throw;
    }
  } catch (const Error&) {
    if (signal != 0) nb::module_::import_("signal").attr("raise_signal")(signal);
    throw;
  }
}

/// Makes the engine's errors arrive as the package's.
void translate_errors();

/// Makes what the engine writes to standard error go to sys.stderr.
void write_to_python_errors();

/// Options that the package wrote as TOML from Python arguments.
std::vector<Setting> settings_from(const std::string& toml);

/// Spaces cross as the plain lists of `rollick._layout.FlatSpaces`.
nb::object to_python(const EnvSpec& spec);
EnvSpec spec_from(nb::handle flat);

void bind_runs(nb::module_& module);
void bind_policies(nb::module_& module);
void bind_deploy(nb::module_& module);
void bind_games(nb::module_& module);
void bind_narde(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_gym_vector_env(nb::module_& module);

}  // namespace rollick
