#include "learn/ppo/algorithm.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/images.h"
#include "learn/ppo/device_rollouts.h"
#include "learn/ppo/ppo.h"
#include "learn/ppo/roles.h"
#include "learn/ppo/rollout.h"
#include "nn/native/native.h"
#include "policy/actor.h"
#include "policy/warm_start.h"

namespace rollick {
namespace {

class Ppo final : public Algorithm {
 public:
  void declare(Options& options) override { options_.declare(options); }

  void finalize(const Options& options, const EnvSource& env) override {
    if (env.has_roles() && options_.pool.share > 0)
      throw InputError("selfplay.share needs agents that share one policy, but these have different roles");
    // All roles take one architecture, so it must suit any of them.
    if (std::string& architecture = options_.network.body.architecture; env.has_roles() && architecture == "auto") {
      const auto sees_image = [](const EnvSource& role) { return has_image(role.info().spec.observation); };
      if (options_.network.body.layers.empty())
        architecture = std::ranges::all_of(env.roles(), sees_image) ? "downsample" : "dense";
    }
    // The role with the smallest rollout decides the options that the run stores.
    const auto agents = [](const EnvSource& role) { return role.info().agents; };
    const EnvSource& smallest = *std::ranges::min_element(env.roles(), {}, agents);
    options_.finalize(options, smallest.info());
    roles_.clear();
    networks_.clear();
    for (const EnvSource& role : env.roles()) {
      PpoOptions& own = roles_.emplace_back(options_);
      if (&role != &smallest) own.finalize(options, role.info());
      own.network.body.planes_last = options_.network.body.planes_last;
      networks_.push_back(own.network_for(role.info()));
    }
    if (env.game() != nullptr && options_.state_size > 0)
      throw InputError("in a game all see everything, so its network takes no GRU");
  }

  std::optional<std::vector<std::string>> settings_to_start_from(const Policy& policy) const override {
    if (policy.algorithm == "ppo" || !has_plain_actor(policy)) return std::nullopt;
    return {{"network.scale_actions=true", fmt::format("network.squash_actions={}", policy.action_map.squash),
             "network.shared=false", "network.heads=[]", "ppo.critic_warmup=20000", "ppo.learning_rate=1e-4",
             "ppo.target_kl=0.02"}};
  }

  void check_initial(const Policy& policy, const std::string& source) const override {
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      const Policy& role = *policy.roles()[i];
      (role.algorithm == "ppo" ? check_same_network : check_same_actor)(
          role, networks_[i], options_.network.normalize_observations, source);
      if (role.action_map == roles_[i].action_map) continue;
      throw InputError(
          fmt::format("{} maps its actions to the env's in another way; leave out network.scale_actions", source));
    }
  }

  double bytes(const EnvSource& env, std::size_t threads) const override {
    double total = 0;
    for (std::size_t i = 0; i < roles_.size(); ++i) total += rollout_bytes(roles_[i], env.roles()[i], threads);
    return total;
  }

  std::optional<Workload> workload(const EnvSource& env, std::size_t threads) const override {
    return rollout_workload(roles_[0], env, threads);
  }

  bool takes_curricula() const override { return true; }
  bool takes_roles() const override { return true; }
  std::pair<std::string, std::size_t> shared_envs() const override { return {"ppo.envs", options_.envs}; }
  std::size_t useful_threads() const override { return options_.envs; }

  TuningHints tuning_hints() const override {
    return {.memory = "ppo.envs, ppo.horizon or network.hidden",
            .inference_batch = "ppo.envs",
            .iteration_size = "ppo.envs",
            .learning_batch = "ppo.minibatch",
            .passes = "ppo.epochs",
            .network_size = "network.hidden",
            .parallel_work = "ppo.envs and ppo.minibatch"};
  }

  std::optional<Policy> untrained(const EnvSource& env, std::uint64_t seed) const override {
    return Policy{networks_[0], initial_parameters(networks_[0], seed), {}, env.info().spec, roles_[0].action_map};
  }

  std::unique_ptr<Learner> start(const LearnerContext& context) const override {
    if (roles_.size() > 1) return make_role_learners(roles_, context);
    return make_ppo_learner(roles_[0], context);
  }

 private:
  PpoOptions options_;
  std::vector<PpoOptions> roles_;  ///< The options as they are fitted to each of the env's roles.
  std::vector<NetworkSpec> networks_;
};

/// A rollout buffer with all that it needs, for timing.
struct RolloutTrial {
  RolloutTrial(const PpoOptions& given, const EnvSource& env, const Device& device, std::size_t thread_count)
      : options(given), network(options.network_for(env.info())), threads(thread_count), collective(threads) {
    const Devices devices{&device, &device, &device, !device.is_native()};
    backend = device.make_backend({network, initial_parameters(network, 0), threads, collective});
    rollouts = make_rollout_buffer(options, {.env = env, .threads = threads, .devices = devices}, *backend, collective,
                                   fresh_normalizer(options, env.info().spec));
  }

  PpoOptions options;
  NetworkSpec network;
  ThreadPool threads;
  Collective collective;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<RolloutBuffer> rollouts;
};

}  // namespace

double rollout_bytes(const PpoOptions& options, const EnvSource& env, std::size_t threads) {
  constexpr std::size_t usual_tokens = 200;  // In a row of items. Nothing bounds them.
  const RolloutColumns columns = options.columns_for(env.info());
  const NetworkSpec network = options.network_for(env.info());
  const auto number = [](std::size_t count) { return static_cast<double>(count); };
  const std::size_t workers = std::min(threads, options.envs);
  const double by_row =
      number(options.rollout_rows()) * number(columns.count + 3 + (network.item_tokens() > 0 ? usual_tokens : 0));
  const double by_step = 5 * number(options.horizon + 1) * number(workers * padded(options.slots() / workers + 1));
  const double by_env =
      number(options.slots()) * number(8 * padded(columns.count) + 3 * policy_width(env.info().spec.actions));
  return sizeof(float) * (by_row + by_step + by_env) + number(options.envs) * env.bytes_per_env() +
         number(options.shard_count() * options.minibatches() * sizeof(Moments)) +
         native::backend_bytes(network, options.shard_count(), threads) +
         (options.pool.share > 0
              ? number(options.pool.size + threads) * number(network.parameter_count() * sizeof(float))
              : 0);
}

Workload rollout_workload(const PpoOptions& options, const EnvSource& env, std::size_t threads) {
  const EnvInfo info = env.info();
  const NetworkSpec network = options.network_for(info);
  const auto rollouts = [options, &env, threads](const Device& device, std::size_t envs, std::size_t horizon) {
    PpoOptions sized = options;
    sized.envs = envs;
    sized.horizon = horizon;
    return [trial = std::make_shared<RolloutTrial>(sized, env, device, threads)] { trial->rollouts->collect(); };
  };
  return {.acting = network,
          .acting_outputs = Actor::outputs_for(info.spec.actions, network),
          .acting_rows = options.slots() / (info.one_thread ? 1 : std::min(threads, options.envs)),
          .learning = network,
          .learning_rows = options.minibatch,
          .horizon = options.teacher ? 0 : options.horizon,
          .shares_batches = info.item_tokens == 0 && !env.has_roles(),
          .device_obstacle = device_obstacle(options, env),
          .env = &env,
          .envs = options.envs,
          .rollouts = rollouts};
}

std::unique_ptr<Algorithm> make_ppo() { return std::make_unique<Ppo>(); }

}  // namespace rollick
