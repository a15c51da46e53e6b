#include "bindings/data.h"

#include <utility>

#include "learn/collect/logging.h"

namespace rollick {
namespace {

nb::object data_module() { return nb::module_::import_("rollick._data"); }

nb::object table_of(const EnvInfo& env) {
  return data_module().attr("StepTable")(to_python(env.spec), env.layout, env.has_masks);
}

class PythonData final : public DataSource {
 public:
  explicit PythonData(nb::object data) : data_(share_object(std::move(data))) {}

  std::vector<Setting> infer_spaces(const std::vector<std::string>& given) const override {
    return settings_from(with_python([&] { return nb::cast<std::string>(data_->attr("infer_spaces")(given)); }));
  }

  LoggedSteps read(const Request& request) const override {
    const EnvInfo env = request.env.info();
    const SharedObject table = with_python([&] { return share_object(table_of(env)); });
    if (with_python([&] { return nb::hasattr(*data_, "act"); })) {
      const auto act = [&](std::span<const float> observation, std::span<float> action) {
        with_python([&] { data_->attr("act")(*table, lent(observation), lent(action)); });
      };
      return log_episodes(request.env, {.function = act}, request.episodes, request.seed, request.max_steps);
    }
    return with_python([&] {
      const auto [values, ended] = nb::cast<std::pair<Rows<const float>, Numbers<const std::uint8_t>>>(
          data_->attr("read")(*table, request.needs_rewards));
      return LoggedSteps{TransitionColumns(env),
                         {values.data(), values.data() + values.size()},
                         {ended.data(), ended.data() + ended.size()}};
    });
  }

 private:
  SharedObject data_;
};

std::shared_ptr<const DataSource> open_data(const std::string& name) {
  return with_python([&] { return data_source_of(data_module().attr("open_data")(Path(name))); });
}

void write_data(const Path& path, const EnvInfo& env, const LoggedSteps& steps) {
  write_file_atomically(path, with_python([&] {
                          const auto bytes = nb::cast<nb::bytes>(data_module().attr("to_npz")(
                              table_of(env), lent(std::span(steps.values)), lent(std::span(steps.ended))));
                          return std::string(bytes.c_str(), bytes.size());
                        }));
}

}  // namespace

std::shared_ptr<const DataSource> data_source_of(nb::object data) {
  return std::make_shared<PythonData>(std::move(data));
}

void host_data() { set_data_host({open_data, write_data}); }

}  // namespace rollick
