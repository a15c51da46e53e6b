#include "bindings/python_env.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "bindings/python_game.h"
#include "core/spaces.h"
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

/// Reads a `rollick._envs.step_buffer.EnvBatch`, whose buffer has the layout that `Columns` there describes.
class PythonVecEnv final : public VecEnv {
 public:
  PythonVecEnv(const SharedObject& adapter, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices), plan_(batch) {
    with_python([&] {
      const auto* renderer = dynamic_cast<const PythonRenderer*>(batch.renderer);
      batch_ = share_object(adapter->attr("batch")(batch.indices.first, seeds(), batch.one_episode,
                                                   batch.purpose == Purpose::training_envs,
                                                   renderer != nullptr ? *renderer->renderer : nb::none()));
      buffer_ = view_of(nb::cast<Rows<const float>>(batch_->attr("buffer"), false));
      actions_ = view_of(nb::cast<Rows<float>>(batch_->attr("actions"), false));
    });
  }
  PythonVecEnv(const PythonVecEnv&) = delete;
  PythonVecEnv& operator=(const PythonVecEnv&) = delete;

  ~PythonVecEnv() override {
    const nb::gil_scoped_acquire gil;
    if (!nb::steal(PyObject_CallMethod(batch_->ptr(), "close", nullptr)).is_valid())
      PyErr_WriteUnraisable(batch_->ptr());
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
    with_python([&] { batch_->attr("reset")(seeds()); });
  }

 private:
  /// Seeds of 31 bits, which every simulator takes.
  std::vector<std::uint64_t> seeds() const {
    std::vector<std::uint64_t> all;
    for (std::size_t env = plan_.indices.first; env < plan_.indices.end(); ++env)
      all.push_back(Random(generator(plan_.seed, env, plan_.purpose).bits(), steps_).bits() >> 33);
    return all;
  }

  void write_observations(EnvBuffers& out) override {
    for (std::size_t row = 0; row < rows(); ++row) {
      read_observation(buffer_[row] + first_observation, row, out.observations, out.masks);
      out.acting[row] = buffer_[row][acting] != 0 ? 1 : 0;
    }
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    std::copy_n(actions.data, rows() * actions.columns, actions_.data);
    with_python([&] { batch_->attr("step")(); });
    ++steps_;
    for (std::size_t row = 0; row < rows(); ++row) {
      const float* numbers = buffer_[row];
      out.rewards[row] = numbers[reward];
      out.terminated[row] = numbers[terminated] != 0 ? 1 : 0;
      out.truncated[row] = numbers[truncated] != 0 ? 1 : 0;
      const float* final_observation = numbers + first_observation + (buffer_.columns - first_observation) / 2;
      if (out.ended(row)) read_observation(final_observation, row, out.final_observations, out.final_masks);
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
  std::uint64_t steps_ = 0;
  SharedObject batch_;
  ConstMatrixView buffer_;  ///< This and the next are arrays that `batch_` keeps.
  MatrixView actions_;
};

/// A `rollick._envs.env_adapter.EnvAdapter`.
class PythonEnv final : public BatchedEnv {
 public:
  explicit PythonEnv(const nb::object& adapter)
      : adapter_(share_object(adapter)),
        info_{.name = {},
              .spec = spec_from(adapter.attr("layout").attr("flat")),
              .has_masks = nb::cast<bool>(adapter.attr("has_masks")),
              .agents = nb::cast<std::size_t>(adapter.attr("agents")),
              .may_idle = true,
              .in_python = true,
              .one_thread = true,
              .restorable = false,
              .fixed_count = nb::cast<std::size_t>(adapter.attr("fixed_count")),
              .one_batch = nb::cast<bool>(adapter.attr("one_batch")),
              .layout = nb::cast<std::string>(adapter.attr("layout").attr("text"))} {
    info_.spec.max_steps = nb::cast<int>(adapter.attr("max_steps"));
    info_.spec.identity = nb::cast<std::string>(adapter.attr("identity"));
  }

  EnvInfo info() const override { return info_; }
  std::size_t state_size() const override { return sizeof(std::uint64_t); }

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const override {
    return std::make_unique<PythonVecEnv>(adapter_, std::move(info), batch);
  }

  EnvStatistics take_statistics() const override {
    return with_python([&] { return nb::cast<EnvStatistics>(adapter_->attr("take_statistics")()); });
  }

 private:
  SharedObject adapter_;
  EnvInfo info_;
};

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

}  // namespace

PythonOpener opener_of(nb::object source) {
  return [shared = share_object(std::move(source))](const std::string& options) {
    return with_python([&]() -> std::shared_ptr<const BatchedEnv> {
      const nb::object adapter = shared->attr("open")(options);
      if (nb::hasattr(adapter, "legal_moves")) return make_game_env(rules_of(adapter));
      return std::make_shared<const PythonEnv>(adapter);
    });
  };
}

EnvChoice choice_of(const std::string& name, const nb::object& source) {
  return source.is_none() ? choose_env(name) : EnvChoice{name, make_python_builder(opener_of(source))};
}

void host_python_envs() { set_python_host({opener_for, renderer_for}); }

}  // namespace rollick
