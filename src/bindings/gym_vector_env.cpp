#include "envs/gym_vector_env.h"

#include <mutex>

#include "bindings/python.h"
#include "envs/registry.h"

namespace rollick {
namespace {

template <typename T>
using Column = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// The package makes every array that comes here, in the right shape.
class SharedEnvs {
 public:
  SharedEnvs(const std::string& name, const std::string& options, std::size_t count)
      : envs_(ConfiguredEnv(choose_env(name), settings_from(options)).source(), count) {}

  const EnvInfo& info() const { return envs_.info(); }

  void seed(std::size_t env, std::uint64_t seed, std::uint64_t index) {
    use([&] { envs_.seed(env, generator(seed, index, Purpose::training_envs)); });
  }

  void reset(const Column<const bool>& which) {
    use([&] { envs_.reset({which.data(), which.size()}); });
  }

  void step(const Rows<const float>& actions, bool restart, const Column<float>& rewards,
            const Column<bool>& terminated, const Column<bool>& truncated) {
    use([&] { envs_.step(view_of(actions), restart, {rewards.data(), terminated.data(), truncated.data()}); });
  }

  void observe(const Rows<float>& observations, const Rows<float>& masks) {
    use([&] { envs_.observe(view_of(observations), view_of(masks)); });
  }

 private:
  template <typename Work>
  void use(const Work& work) {
    const nb::gil_scoped_release unlocked;
    const std::lock_guard lock(mutex_);
    work();
  }

  GymVectorEnv envs_;
  std::mutex mutex_;
};

}  // namespace

void bind_gym_vector_env(nb::module_& module) {
  nb::class_<SharedEnvs>(module, "Envs")
      .def(nb::init<const std::string&, const std::string&, std::size_t>())
      .def_prop_ro("flat", [](const SharedEnvs& self) { return to_python(self.info().spec); })
      .def_prop_ro("has_masks", [](const SharedEnvs& self) { return self.info().has_masks; })
      .def_prop_ro("max_steps", [](const SharedEnvs& self) { return self.info().spec.max_steps; })
      .def("seed", &SharedEnvs::seed)
      .def("reset", &SharedEnvs::reset)
      .def("step", &SharedEnvs::step)
      .def("observe", &SharedEnvs::observe);
  module.def("env_names", env_names);
}

}  // namespace rollick
