#include "envs/python_env.h"

#include <map>
#include <mutex>
#include <utility>

#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {
namespace {

PythonHost registered_host;
std::mutex lent_mutex;
std::map<std::string, PythonOpener> lent_envs;

class PythonBuilder final : public EnvBuilder {
 public:
  explicit PythonBuilder(PythonOpener opener) : opener_(std::move(opener)) {}

  void declare(Options& options) override {
    options_ = &options;
    options.add("env.wrappers", wrappers_,
                "Python envs: wrappers, innermost first, such as FrameStackObservation(4) or module:Name(scale=2).");
    options.add("env.detect_images", detect_images_,
                "Python envs: take arrays that are shaped like images as images. Their bytes stay bytes, and the "
                "default network is convolutional.");
    options.add("env.atari_preprocessing", atari_preprocessing_,
                "Python envs: with env.detect_images and no env.wrappers, an Atari game runs in ale-py's vector env, "
                "on four stacked grey frames of 84 by 84.");
    options.assign_role(Role::interface, {"env.atari_preprocessing"});
    options.add("env.masks", masks_, "Python envs: obey the action masks that the env offers.");
    options.add(
        "env.mask_order", mask_order_, {"flatten", "sorted"},
        "Python envs: the order of a Dict's parts in a flat mask: that of gymnasium.spaces.flatten, or by key.");
    options.add("env.policy_per", policy_per_, {"spaces", "role", "agent"},
                "PettingZoo envs: who shares a policy. Agents with the same spaces; those that also have the same name "
                "but for its number; or nobody.");
    options.add("env.workers", workers_, {0, 1024},
                "Python envs: processes that share the envs; 0 for none. They do not change the result. Unset: one for "
                "each core, if the envs are measured to step faster that way.");
    options.add("env.step_timeout", step_timeout_, {0, 1e9},
                "Python envs: seconds that a worker may take to step its envs; 0 for no limit.");
    options.assign_role(Role::resumable, {"env.workers", "env.step_timeout"});
    options.add_open("env", "kwargs", "Python envs: an argument for the constructor. env.NAME is short for it.");
  }

  BuiltEnv build(const std::string& /*stored*/) const override {
    if (step_timeout_ > 0 && workers_.value_or(0) == 0)
      throw InputError("env.step_timeout needs env.workers, since only a process can be stopped in mid-step");
    auto env = opener_(options_->to_toml([](const std::string& name) { return name.starts_with("env."); }));
    check_spec(env->info().spec, "the env");
    for (const auto& role : env->roles()) check_spec(role->info().spec, "the role " + role->info().role);
    return {.batched = std::move(env)};
  }

  std::unique_ptr<EnvBuilder> another() const override { return std::make_unique<PythonBuilder>(opener_); }

 private:
  PythonOpener opener_;
  const Options* options_ = nullptr;
  std::vector<std::string> wrappers_;
  bool detect_images_ = true;
  bool atari_preprocessing_ = true;
  bool masks_ = true;
  std::string mask_order_ = "flatten";
  std::string policy_per_ = "spaces";
  std::optional<std::int64_t> workers_;
  double step_timeout_ = 0;
};

}  // namespace

LentPythonEnv::LentPythonEnv(std::string name, PythonOpener opener) : name_(std::move(name)) {
  const std::lock_guard lock(lent_mutex);
  if (lent_envs.contains(name_)) throw InputError("another sweep or solve is using an env called " + name_);
  lent_envs[name_] = std::move(opener);
}

LentPythonEnv::~LentPythonEnv() {
  PythonOpener last;  // Dropping it takes the GIL, which must not happen under the lock.
  const std::lock_guard lock(lent_mutex);
  last = std::move(lent_envs.extract(name_).mapped());
}

PythonOpener LentPythonEnv::find(const std::string& name) {
  const std::lock_guard lock(lent_mutex);
  const auto found = lent_envs.find(name);
  return found == lent_envs.end() ? PythonOpener() : found->second;
}

void set_python_host(PythonHost new_host) { registered_host = std::move(new_host); }

const PythonHost& python_host(const std::string& what) {
  if (registered_host.opener_for) return registered_host;
  throw InputError(what +
                   " needs Python: run 'pip install \".[gym]\"' in rollick's source folder, and use the rollick "
                   "command that it installs");
}

std::unique_ptr<EnvBuilder> make_python_builder(PythonOpener opener) {
  return std::make_unique<PythonBuilder>(std::move(opener));
}

}  // namespace rollick
