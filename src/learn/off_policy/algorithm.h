#pragma once

#include <memory>
#include <string>

#include "learn/learner.h"
#include "learn/off_policy/objective.h"

namespace rollick {

/// An algorithm that learns from transitions. One that derives from it declares its options and writes its losses.
class OffPolicyAlgorithm : public Algorithm {
 public:
  explicit OffPolicyAlgorithm(const char* name) : options_(name) {}

  void finalize(const Options& options, const EnvSource& env) final;
  bool takes_data() const final { return true; }
  std::optional<std::vector<std::string>> settings_to_start_from(const Policy& policy) const final;
  void check_initial(const Policy& policy, const std::string& source) const final;
  double bytes(const EnvSource& env, std::size_t threads) const final;
  std::size_t useful_threads() const final;
  TuningHints tuning_hints() const final;
  std::optional<Workload> workload(const EnvSource& env, std::size_t threads) const final;
  std::optional<Policy> untrained(const EnvSource& env, std::uint64_t seed) const override;
  std::unique_ptr<Learner> start(const LearnerContext& context) const final;

  /// After `finalize`.
  const Objective& objective() const { return objective_; }

 protected:
  using Use = ObjectiveBuilder::Use;
  using Part = ObjectiveBuilder::Part;

  /// Throws InputError if the algorithm does not take the env's actions.
  virtual void check_actions(const EnvInfo& /*env*/) const {}
  virtual std::vector<std::string> warm_start_settings() const { return {}; }
  virtual void write_losses(ObjectiveBuilder& graph) const = 0;

  /// `check_actions` for an algorithm that needs a bounded box.
  void require_bounded_box(const EnvInfo& env) const;

  OffPolicyOptions options_;

 private:
  Objective objective_;
  std::string memory_options_;
  std::string envs_option_;
  std::string minibatch_option_;
  std::string updates_option_;
};

std::unique_ptr<Algorithm> make_sac();
std::unique_ptr<Algorithm> make_td3();
std::unique_ptr<Algorithm> make_dqn();
std::unique_ptr<Algorithm> make_clone();
std::unique_ptr<Algorithm> make_iql();

}  // namespace rollick
