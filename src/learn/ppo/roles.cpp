#include "learn/ppo/roles.h"

#include <algorithm>
#include <set>

#include "learn/ppo/ppo.h"

namespace rollick {
namespace {

constexpr Format role_format{"rollick-role-checkpoint", 1};

class RoleLearners final : public Learner {
 public:
  RoleLearners(const std::vector<PpoOptions>& options, const LearnerContext& context) : horizon_(options[0].horizon) {
    for (const EnvSource& env : context.env.roles()) {
      const std::size_t index = roles_.size();
      // Every role's seed gives its own weights and actions. The envs follow the first role's, which is the run's.
      const std::uint64_t seed = index == 0 ? context.seed : Random(context.seed, index).bits();
      const Policy* initial = context.initial != nullptr ? context.initial->roles()[index] : nullptr;
      roles_.push_back(
          {env.info().role, static_cast<double>(env.info().agents),
           make_ppo_learner(options[index], {env, context.threads, seed, initial, context.devices, context.ranks})});
      workers_.push_back(&roles_.back().learner->lend_worker());
    }
  }

  void iterate(double progress, Metrics& metrics) override {
    RolloutWorker::run_together(workers_, horizon_);
    for (const Role& role : roles_) {
      Metrics own;
      role.learner->iterate(progress, own);
      if (const EpisodeSummary episodes = role.learner->episodes(); episodes.mean_return)
        own.insert(own.end(),
                   {{"rollout/ep_rew_mean", *episodes.mean_return}, {"rollout/ep_len_mean", episodes.mean_length}});
      for (const auto& [name, value] : own)
        metrics.push_back({*metric_names_.insert(role.name + "/" + std::string(name)).first, value});
    }
  }

  std::int64_t steps() const override { return sum(&RolloutLearner::steps); }
  double arithmetic() const override { return sum(&RolloutLearner::arithmetic); }
  std::size_t parameter_count() const override { return sum(&RolloutLearner::parameter_count); }

  /// The mean over agents, as for agents that share a policy.
  EpisodeSummary episodes() const override {
    EpisodeSummary all;
    Moments returns;
    Moments lengths;
    for (const Role& role : roles_) {
      const EpisodeSummary own = role.learner->episodes();
      all.count += own.count;
      if (!own.mean_return) continue;
      returns.merge({role.agents, *own.mean_return, 0});
      lengths.merge({role.agents, own.mean_length, 0});
    }
    if (returns.count > 0) all.mean_return = returns.mean;
    all.mean_length = lengths.mean;
    return all;
  }

  Policy policy() const override {
    Policy first = roles_[0].learner->policy();
    for (std::size_t i = 1; i < roles_.size(); ++i) first.other_roles.push_back(roles_[i].learner->policy());
    return first;
  }

  std::vector<std::string> diagnose() const override {
    std::vector<std::string> all;
    for (const Role& role : roles_) std::ranges::move(role.learner->diagnose(), std::back_inserter(all));
    return all;
  }

  void save(Archive& archive) const override {
    for (const Role& role : roles_) {
      Archive own;
      role.learner->save(own);
      archive.put("role." + role.name, own.serialize(role_format));
    }
  }

  // The first role comes last, so that the envs restart from its seeds.
  void load(const Archive& archive) override {
    std::for_each(roles_.rbegin(), roles_.rend(), [&](const Role& role) {
      role.learner->load(Archive::parse(archive.bytes("role." + role.name), role_format, "the checkpoint"));
    });
  }

 private:
  struct Role {
    std::string name;
    double agents;
    std::unique_ptr<RolloutLearner> learner;
  };

  template <typename Number>
  Number sum(Number (RolloutLearner::*of)() const) const {
    Number total = 0;
    for (const Role& role : roles_) total += (*role.learner.*of)();
    return total;
  }

  std::size_t horizon_;
  std::vector<Role> roles_;
  std::vector<RolloutWorker*> workers_;
  std::set<std::string> metric_names_;
};

}  // namespace

std::unique_ptr<Learner> make_role_learners(const std::vector<PpoOptions>& options, const LearnerContext& context) {
  return std::make_unique<RoleLearners>(options, context);
}

}  // namespace rollick
