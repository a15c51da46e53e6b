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

struct PythonScreen final : Screen {
  explicit PythonScreen(Held held) : screen(std::move(held)) {}

  void show(std::span<const float> observation) override {
    with_python([&] { screen->attr("show")(std::vector<float>(observation.begin(), observation.end())); });
  }
  void finish() override {
    with_python([&] { screen->attr("finish")(); });
  }

  Held screen;
};

/// Reads a `rollick._envs.step_buffer.EnvBatch`, whose buffer has the layout that `Columns` there describes.
class ForeignVecEnv final : public VecEnv {
 public:
  ForeignVecEnv(const Held& opened, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices), plan_(batch) {
    with_python([&] {
      const auto* screen = dynamic_cast<const PythonScreen*>(batch.screen);
      batch_ = hold(opened->attr("batch")(batch.indices.first, seeds(), batch.one_episode,
                                          batch.purpose == Purpose::training_envs,
                                          screen != nullptr ? *screen->screen : nb::none()));
      table_ = view_of(nb::cast<Rows<const float>>(batch_->attr("buffer"), false));
      actions_ = view_of(nb::cast<Rows<float>>(batch_->attr("actions"), false));
    });
  }
  ForeignVecEnv(const ForeignVecEnv&) = delete;
  ForeignVecEnv& operator=(const ForeignVecEnv&) = delete;

  ~ForeignVecEnv() override {
    const nb::gil_scoped_acquire gil;
    if (!nb::steal(PyObject_CallMethod(batch_->ptr(), "close", nullptr)).is_valid())
      PyErr_WriteUnraisable(batch_->ptr());
  }

  // All that is kept is the count of steps, from which the next seeds follow, so that a resume repeats no episodes.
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
  /// Of 31 bits, which every simulator takes.
  std::vector<std::uint64_t> seeds() const {
    std::vector<std::uint64_t> all;
    for (std::size_t env = plan_.indices.first; env < plan_.indices.end(); ++env)
      all.push_back(Random(generator(plan_.seed, env, plan_.purpose).bits(), steps_).bits() >> 33);
    return all;
  }

  void write_observations(EnvBuffers& out) override {
    for (std::size_t row = 0; row < rows(); ++row) {
      read_sight(table_[row] + first_sight, row, out.observations, out.masks);
      out.acting[row] = table_[row][acting] != 0 ? 1 : 0;
    }
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    std::copy_n(actions.data, rows() * actions.columns, actions_.data);
    with_python([&] { batch_->attr("step")(); });
    ++steps_;
    for (std::size_t row = 0; row < rows(); ++row) {
      const float* numbers = table_[row];
      out.rewards[row] = numbers[reward];
      out.terminated[row] = numbers[terminated] != 0 ? 1 : 0;
      out.truncated[row] = numbers[truncated] != 0 ? 1 : 0;
      const float* final_sight = numbers + first_sight + (table_.columns - first_sight) / 2;
      if (out.ended(row)) read_sight(final_sight, row, out.final_observations, out.final_masks);
    }
    write_observations(out);
  }

  void read_sight(const float* sight, std::size_t row, Matrix& observations, Matrix& masks) const {
    std::copy_n(sight, observations.columns(), observations[row]);
    for (std::size_t i = 0; info().has_masks && i < masks.columns(); ++i)
      masks[row][i] = sight[observations.columns() + i] != 0 ? 1.0F : 0.0F;
  }

  enum Column { reward, terminated, truncated, acting, first_sight };

  EnvBatch plan_;
  std::uint64_t steps_ = 0;
  Held batch_;
  ConstMatrixView table_;  ///< This and the next are arrays that `batch_` keeps.
  MatrixView actions_;
};

/// A `rollick._envs.env_adapter.EnvAdapter`.
class ForeignEnv final : public BatchedEnv {
 public:
  explicit ForeignEnv(const nb::object& opened)
      : opened_(hold(opened)),
        info_{.name = {},
              .spec = spec_from(opened.attr("layout").attr("flat")),
              .has_masks = nb::cast<bool>(opened.attr("has_masks")),
              .agents = nb::cast<std::size_t>(opened.attr("agents")),
              .may_idle = true,
              .foreign = true,
              .fixed_count = nb::cast<std::size_t>(opened.attr("fixed_count")),
              .one_batch = nb::cast<bool>(opened.attr("one_batch")),
              .layout = nb::cast<std::string>(opened.attr("layout").attr("text"))} {
    info_.spec.max_steps = nb::cast<int>(opened.attr("max_steps"));
    info_.spec.identity = nb::cast<std::string>(opened.attr("identity"));
  }

  EnvInfo info() const override { return info_; }
  std::size_t state_size() const override { return sizeof(std::uint64_t); }

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const override {
    return std::make_unique<ForeignVecEnv>(opened_, std::move(info), batch);
  }

  EnvStatistics take_statistics() const override {
    return with_python([&] { return nb::cast<EnvStatistics>(opened_->attr("take_statistics")()); });
  }

 private:
  Held opened_;
  EnvInfo info_;
};

PythonOpener opener_for(const std::string& name) {
  return with_python([&] { return opener_of(nb::module_::import_("rollick._envs.source").attr("EnvSource")(name)); });
}

std::unique_ptr<Screen> screen_for(const EnvSource& env, const Viewing& viewing) {
  const EnvInfo info = env.info();
  return with_python([&] {
    const nb::object type = nb::module_::import_("rollick._viewer").attr("Viewer");
    return std::make_unique<PythonScreen>(hold(type(info.name, !info.foreign, viewing.render,
                                                    viewing.record.empty() ? nb::none() : nb::cast(viewing.record))));
  });
}

}  // namespace

PythonOpener opener_of(nb::object source) {
  return [held = hold(std::move(source))](const std::string& options) {
    return with_python([&]() -> std::shared_ptr<const BatchedEnv> {
      const nb::object opened = held->attr("open")(options);
      if (nb::hasattr(opened, "legal_moves")) return make_game_env(rules_of(opened));
      return std::make_shared<const ForeignEnv>(opened);
    });
  };
}

EnvChoice choice_of(const std::string& name, const nb::object& source) {
  return source.is_none() ? choose_env(name) : EnvChoice{name, make_python_builder(opener_of(source))};
}

void host_python_envs() { set_python_host({opener_for, screen_for}); }

}  // namespace rollick
