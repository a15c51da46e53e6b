#pragma once

#include "commands/stored_policy.h"
#include "envs/python_env.h"
#include "rollick/train.h"

namespace rollick {

struct EvaluateRequest {
  EvaluateOptions options{};  ///< Its `run` is ignored.
  std::optional<EnvChoice> env{};
  std::vector<Setting> given{};
  RenderOptions rendering{};
  std::function<void(const EvalOptions&)> describe_game{};  ///< Receives the opponents, if the env is a game.
  std::vector<std::uint64_t> seeds{};                       ///< As in EpisodePlan.
  ActionFunction function{};                                ///< Acts where there is no policy.
};

/// It throws Error once a StopSignals of the caller's has received a signal.
Evaluation evaluate(const StoredPolicy& stored, const EvaluateRequest& request);

/// The same in a setup whose env has been restored, and which fits the policy. The request's `env` and `given` are
/// ignored.
Evaluation evaluate_in(Setup& setup, const Policy* policy, const EvaluateRequest& request);

}  // namespace rollick
