#include "bindings/python_env.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "bindings/python_game.h"
#include "core/images.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "core/work_limit.h"
#include "envs/game_env.h"
#include "envs/registry.h"

namespace rollick {
namespace {

struct PythonRenderer final : Renderer {
  explicit PythonRenderer(SharedObject shared) : renderer(std::move(shared)) {}

  void show(std::span<const float> observation) override {
    with_python([&] { renderer->attr("show")(std::vector<float>(observation.begin(), observation.end())); });
  }
  void finish() override {
    with_python([&] { renderer->attr("finish")(); });
  }

  SharedObject renderer;
};

/// A `rollick._envs.step_buffer.EnvBatch`, which the roles of an env share.
struct PythonBatch {
  explicit PythonBatch(const nb::object& given)
      : object(share_object(given)),
        buffer(view_of(nb::cast<Rows<const float>>(given.attr("buffer"), false))),
        actions(view_of(nb::cast<Rows<float>>(given.attr("actions"), false))) {}
  PythonBatch(const PythonBatch&) = delete;
  PythonBatch& operator=(const PythonBatch&) = delete;

  ~PythonBatch() {
    const nb::gil_scoped_acquire gil;
    if (!nb::steal(PyObject_CallMethod(object->ptr(), "close", nullptr)).is_valid())
      PyErr_WriteUnraisable(object->ptr());
  }

  SharedObject object;
  ConstMatrixView buffer;  ///< This and the next are arrays that `object` keeps.
  MatrixView actions;
  std::uint64_t steps = 0;
};

/// Seeds of 31 bits, which every simulator takes.
std::vector<std::uint64_t> seeds_of(const EnvBatch& batch, std::uint64_t steps) {
  std::vector<std::uint64_t> all;
  for (std::size_t env = batch.indices.first; env < batch.indices.end(); ++env)
    all.push_back(Random(generator(batch.seed, env, batch.purpose).bits(), steps).bits() >> 33);
  return all;
}

/// Where a role's agents are among the rows that each env has in the buffer.
struct RoleRows {
  std::size_t first;
  std::size_t of_all_roles;
};

/// Reads one role's rows of a batch, which have the layout that `Columns` in step_buffer.py describes.
class PythonVecEnv final : public VecEnv {
 public:
  PythonVecEnv(std::shared_ptr<PythonBatch> batch, EnvInfo env_info, const EnvBatch& plan, RoleRows role)
      : VecEnv(std::move(env_info), plan.indices), plan_(plan), batch_(std::move(batch)) {
    for (std::size_t row = 0; row < rows(); ++row)
      places_.push_back(row / info().agents * role.of_all_roles + role.first + row % info().agents);
  }

  void announce(ConstMatrixView actions) override {
    for (std::size_t row = 0; row < rows(); ++row)
      std::copy_n(actions[row], actions.columns, batch_->actions[places_[row]]);
  }

  // Only the count of steps is saved. The next seeds follow from it, so a resume repeats no episodes.
  std::string save() const override {
    std::string records(plan_.indices.count * sizeof steps_, '\0');
    for (std::size_t at = 0; at < records.size(); at += sizeof steps_)
      std::memcpy(&records[at], &steps_, sizeof steps_);
    return records;
  }

  void load(std::string_view records) override {
    std::memcpy(&steps_, records.data(), std::min(sizeof steps_, records.size()));
    batch_->steps = steps_;
    with_python([&] { batch_->object->attr("reset")(seeds_of(plan_, steps_)); });
  }

 private:
  void write_observations(EnvBuffers& out) override {
    for (std::size_t row = 0; row < rows(); ++row) {
      const float* numbers = batch_->buffer[places_[row]];
      read_observation(numbers + first_observation, row, out.observations, out.masks);
      out.acting[row] = numbers[acting] != 0 ? 1 : 0;
    }
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    if (batch_->steps < ++steps_) {  // Or else another role has taken this step.
      announce(actions);
      with_python([&] { batch_->object->attr("step")(); });
      batch_->steps = steps_;
    }
    const std::size_t inputs = out.observations.columns() + (info().has_masks ? out.masks.columns() : 0);
    for (std::size_t row = 0; row < rows(); ++row) {
      const float* numbers = batch_->buffer[places_[row]];
      out.rewards[row] = numbers[reward];
      out.terminated[row] = numbers[terminated] != 0 ? 1 : 0;
      out.truncated[row] = numbers[truncated] != 0 ? 1 : 0;
      if (out.ended(row))
        read_observation(numbers + first_observation + inputs, row, out.final_observations, out.final_masks);
    }
    write_observations(out);
  }

  void read_observation(const float* observation, std::size_t row, Matrix& observations, Matrix& masks) const {
    std::copy_n(observation, observations.columns(), observations[row]);
    for (std::size_t i = 0; info().has_masks && i < masks.columns(); ++i)
      masks[row][i] = observation[observations.columns() + i] != 0 ? 1.0F : 0.0F;
  }

  enum Column { reward, terminated, truncated, acting, first_observation };

  EnvBatch plan_;
  std::shared_ptr<PythonBatch> batch_;
  std::vector<std::size_t> places_;  ///< Of each row in the batch's arrays.
  std::uint64_t steps_ = 0;
};

/// One role of a `rollick._envs.env_adapter.EnvAdapter`. The env as a whole is described by its first role.
class PythonEnv final : public BatchedEnv {
 public:
  static std::shared_ptr<const PythonEnv> whole(const nb::object& adapter) {
    const auto roles = nb::cast<std::vector<nb::object>>(adapter.attr("roles"));
    const auto newest = std::make_shared<std::weak_ptr<PythonBatch>>();
    const auto env = std::make_shared<PythonEnv>(adapter, roles[0], newest);
    for (std::size_t i = 0; roles.size() > 1 && i < roles.size(); ++i)
      env->roles_.push_back(std::make_shared<PythonEnv>(adapter, roles[i], newest));
    return env;
  }

  PythonEnv(const nb::object& adapter, const nb::object& role, std::shared_ptr<std::weak_ptr<PythonBatch>> newest)
      : adapter_(share_object(adapter)),
        info_{.name = {},
              .spec = spec_from(role.attr("layout").attr("flat")),
              .has_masks = nb::cast<bool>(role.attr("has_masks")),
              .agents = nb::cast<std::size_t>(role.attr("rows")),
              .may_idle = true,
              .in_python = true,
              .one_thread = true,
              .restorable = false,
              .fixed_count = nb::cast<std::size_t>(adapter.attr("fixed_count")),
              .one_batch = nb::cast<bool>(adapter.attr("one_batch")),
              .layout = nb::cast<std::string>(role.attr("layout").attr("text")),
              .role = nb::cast<std::string>(role.attr("name")),
              .role_agents = nb::cast<std::vector<std::string>>(role.attr("agent_names")),
              .family = nb::cast<std::string>(adapter.attr("family")),
              .clips_rewards = nb::cast<bool>(adapter.attr("clips_rewards"))},
        rows_{nb::cast<std::size_t>(role.attr("first_row")), nb::cast<std::size_t>(adapter.attr("rows"))},
        workers_are_off_(nb::cast<bool>(adapter.attr("workers_are_off"))),
        newest_(std::move(newest)) {
    info_.spec.max_steps = nb::cast<int>(adapter.attr("max_steps"));
    info_.spec.identity = nb::cast<std::string>(adapter.attr("identity"));
  }

  EnvInfo info() const override { return info_; }
  std::size_t state_size() const override { return sizeof(std::uint64_t); }
  std::vector<std::shared_ptr<const BatchedEnv>> roles() const override { return roles_; }
  bool workers_are_off() const override { return workers_are_off_; }

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& plan) const override {
    const std::shared_ptr<PythonBatch> batch = rows_.first > 0 ? newest_->lock() : new_batch(plan);
    *newest_ = batch;
    return std::make_unique<PythonVecEnv>(batch, std::move(info), plan, rows_);
  }

  EnvStatistics take_statistics() const override {
    return with_python([&] { return nb::cast<EnvStatistics>(adapter_->attr("take_statistics")()); });
  }

 private:
  std::shared_ptr<PythonBatch> new_batch(const EnvBatch& plan) const {
    return with_python([&] {
      const auto* renderer = dynamic_cast<const PythonRenderer*>(plan.renderer);
      return std::make_shared<PythonBatch>(adapter_->attr("batch")(
          plan.indices.first, seeds_of(plan, 0), plan.one_episode, plan.purpose == Purpose::training_envs,
          renderer != nullptr ? *renderer->renderer : nb::none()));
    });
  }

  SharedObject adapter_;
  EnvInfo info_;
  RoleRows rows_;
  bool workers_are_off_;
  std::shared_ptr<std::weak_ptr<PythonBatch>> newest_;  ///< The batch that the first role made last, for the others.
  std::vector<std::shared_ptr<const BatchedEnv>> roles_;
};

bool is_shape_of_image(const std::vector<int>& shape, bool is_bytes) {
  return is_image({{}, is_bytes ? Field::Type::byte : Field::Type::real, {}, {}, shape});
}

PythonOpener opener_for(const std::string& name) {
  return with_python([&] { return opener_of(nb::module_::import_("rollick._envs.source").attr("EnvSource")(name)); });
}

std::unique_ptr<Renderer> renderer_for(const EnvSource& env, const RenderOptions& rendering) {
  const EnvInfo info = env.info();
  return with_python([&] {
    const nb::object type = nb::module_::import_("rollick._viewer").attr("Viewer");
    return std::make_unique<PythonRenderer>(
        share_object(type(info.name, !info.in_python, rendering.render,
                          rendering.record.empty() ? nb::none() : nb::cast(rendering.record))));
  });
}

void run_in_processes(const Jobs& jobs) {
  with_python([&] {
    const auto work = [&jobs](std::size_t index) {
      const std::string result = [&] {
        const nb::gil_scoped_release unlocked;
        return jobs.work(index);
      }();
      return to_bytes(result);
    };
    const auto done = [&jobs](std::size_t index, const nb::bytes& result, const std::string& crash) {
      jobs.done(index, std::string(view_of(result)), crash);
    };
    const auto goes_on = [&jobs] {
      jobs.tick();
      return StopSignals::received() == 0;
    };
    nb::module_::import_("rollick._processes")
        .attr("run_jobs")(jobs.count, jobs.at_a_time, nb::cpp_function(work), nb::cpp_function(done),
                          nb::cpp_function(goes_on), jobs.timeout);
  });
}

}  // namespace

PythonOpener opener_of(nb::object source) {
  return [shared = share_object(std::move(source))](const std::string& options) {
    return with_python([&]() -> std::shared_ptr<const BatchedEnv> {
      nb::module_::import_("rollick._envs.stopping").attr("stop_if_asked") = nb::cpp_function(stop_if_asked);
      const nb::object tell_user = nb::cpp_function([](const std::string& text) { notice(text); });
      const nb::object adapter =
          shared->attr("open")(options, tell_user, usable_cores(), nb::cpp_function(is_shape_of_image));
      if (nb::hasattr(adapter, "legal_moves")) return make_game_env(rules_of(adapter));
      return PythonEnv::whole(adapter);
    });
  };
}

EnvChoice choice_of(const std::string& name, const nb::object& source) {
  return source.is_none() ? choose_env(name) : EnvChoice{name, make_python_builder(opener_of(source))};
}

void host_python_envs() { set_python_host({opener_for, renderer_for, on_linux ? run_in_processes : nullptr}); }

}  // namespace rollick
