#include "bindings/python.h"

#include <cstring>
#include <utility>

#include "core/os/system.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// As FlatField in _layout.py.
using PlainField = std::tuple<std::string, int, std::vector<float>, std::vector<float>, std::vector<int>>;

nb::object error_type(const char* name) { return nb::module_::import_("rollick._errors").attr(name); }

void raise(const char* type, const char* message) {
  // A path in the message need not be UTF-8.
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message, static_cast<Py_ssize_t>(std::strlen(message)), "replace"));
  PyErr_SetObject(error_type(type).ptr(), text.ptr());
}

/// A failure is ignored, as on standard error itself. A Ctrl-C that lands here is raised again afterwards.
template <typename Call>
bool call_on_stderr(const Call& call) {
  const nb::gil_scoped_acquire gil;
  const nb::error_scope pending;
  try {
    return call(nb::module_::import_("sys").attr("stderr"));
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    return false;
  }
}

void write_to_stderr(std::string_view text) {
  call_on_stderr([text](const nb::object& stream) {
    stream.attr("write")(to_bytes(text).attr("decode")("utf-8", "replace"));
    stream.attr("flush")();
    return true;
  });
}

bool is_stderr_a_terminal() {
  return call_on_stderr([](const nb::object& stream) { return static_cast<bool>(nb::bool_(stream.attr("isatty")())); });
}

}  // namespace

void write_to_python_errors() {
  static constexpr ErrorStream stream{write_to_stderr, is_stderr_a_terminal};
  redirect_standard_error(&stream);
}

SharedObject share_object(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* shared) {
            const nb::gil_scoped_acquire gil;
            delete shared;
          }};
}

void throw_if_ours(const nb::python_error& error) {
  if (error.matches(error_type("InputError"))) throw InputError(nb::str(error.value()).c_str());
  if (error.matches(error_type("Error"))) throw Error(nb::str(error.value()).c_str());
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      raise("InputError", error.what());
    } catch (const Error& error) {
      raise("Error", error.what());
    } catch (const std::filesystem::filesystem_error& error) {
      raise("Error", error.what());
    }
  });
}

std::vector<Setting> settings_from(const std::string& toml) {
  std::vector<Setting> settings = parse_toml(toml, "the options");
  for (Setting& setting : settings) setting.where.clear();
  return settings;
}

nb::object to_python(const EnvSpec& spec) {
  const nb::module_ layout = nb::module_::import_("rollick._layout");
  nb::list fields;
  for (const Field& field : spec.observation)
    fields.append(
        layout.attr("FlatField")(field.name, static_cast<int>(field.type), field.low, field.high, field.shape));
  const ActionSpace& actions = spec.actions;
  return layout.attr("FlatSpaces")(fields, actions.kind == ActionSpace::Kind::multi_discrete, actions.choices,
                                   actions.low, actions.high);
}

EnvSpec spec_from(nb::handle flat) {
  EnvSpec spec;
  for (auto& [name, type, low, high, shape] : nb::cast<std::vector<PlainField>>(flat.attr("fields")))
    spec.observation.push_back({name, static_cast<Field::Type>(type), low, high, shape});
  const auto choices = nb::cast<std::vector<int>>(flat.attr("choices"));
  const auto low = nb::cast<std::vector<float>>(flat.attr("low"));
  const auto high = nb::cast<std::vector<float>>(flat.attr("high"));
  if (choices.empty() || !low.empty()) {
    spec.actions = choices.empty() ? ActionSpace::box(low, high) : ActionSpace::mixed(choices, low, high);
  } else {
    spec.actions =
        nb::cast<bool>(flat.attr("multi")) ? ActionSpace::multi_discrete(choices) : ActionSpace::discrete(choices[0]);
  }
  return spec;
}

}  // namespace rollick
