#include "envs/no_env.h"

#include <cmath>
#include <utility>

#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {
namespace {

class NoEnv final : public BatchedEnv {
 public:
  explicit NoEnv(EnvInfo info) : info_(std::move(info)) {}

  EnvInfo info() const override { return info_; }
  bool is_absent() const override { return true; }
  std::size_t state_size() const override { return 0; }
  std::unique_ptr<VecEnv> make(EnvInfo /*info*/, const EnvBatch& /*batch*/) const override {
    throw InputError("there is no env to play in");
  }

 private:
  EnvInfo info_;
};

class NoEnvBuilder final : public EnvBuilder {
 public:
  void declare(Options& options) override {
    options.add("env.observation_size", observation_size_, {0, 1e7}, "With no env: the numbers in an observation.");
    options.add("env.action_choices", choices_, {1, 1e7}, "With no env: the choices of each discrete action.");
    options.add("env.action_low", low_, {}, "With no env: the lower bound of each continuous action.");
    options.add("env.action_high", high_, {}, "With no env: the upper bound of each.");
    options.add("env.masked", masked_, "With no env: the data has action masks.");
  }

  BuiltEnv build(const std::string& /*stored*/) const override {
    if (observation_size_ == 0) throw InputError("the env 'none' is only for clone and iql, with --data");
    if (low_.size() != high_.size()) throw InputError("env.action_low and env.action_high need the same length");
    const std::vector<int> choices(choices_.begin(), choices_.end());
    const std::vector<float> low(low_.begin(), low_.end());
    const std::vector<float> high(high_.begin(), high_.end());
    EnvInfo info{{}, {}, masked_};
    info.spec.observation = {{"observation", Field::Type::real, std::vector<float>(observation_size_, -INFINITY),
                              std::vector<float>(observation_size_, INFINITY)}};
    if (!low.empty() || choices.empty()) {
      info.spec.actions = choices.empty() ? ActionSpace::box(low, high) : ActionSpace::mixed(choices, low, high);
    } else {
      info.spec.actions = choices.size() > 1 ? ActionSpace::multi_discrete(choices) : ActionSpace::discrete(choices[0]);
    }
    check_spec(info.spec, "the data");
    return {.batched = std::make_shared<NoEnv>(std::move(info))};
  }

 private:
  std::size_t observation_size_ = 0;
  std::vector<std::size_t> choices_;
  std::vector<double> low_;
  std::vector<double> high_;
  bool masked_ = false;
};

}  // namespace

EnvSource stand_in_for(const EnvInfo& env) {
  EnvSource source({env.name, make_fixed_builder({.batched = std::make_shared<NoEnv>(env)})});
  source.finalize();
  return source;
}

std::unique_ptr<EnvBuilder> make_no_env_builder() { return std::make_unique<NoEnvBuilder>(); }

}  // namespace rollick
