#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/options.h"
#include "nn/body.h"
#include "nn/network_spec.h"
#include "nn/trunk.h"
#include "rollick/spaces.h"

namespace rollick {

struct NetworkOptions {
  std::vector<std::size_t> hidden{64, 64};
  std::string activation = "tanh";
  bool shared = false;
  bool layer_norm = false;
  std::size_t residual_blocks = 0;
  bool normalize_observations = false;
  std::optional<double> initial_std{};
  std::vector<std::size_t> heads{};
  bool spatial_value = false;
  BodyOptions body{};
  bool scale_actions = false;
  bool squash_actions = false;

  void declare(Options& options);

  /// Only the options that make the body and the trunk.
  void declare_trunk(Options& options);
  void declare_normalization(Options& options);

  /// Throws InputError if options contradict each other or the env.
  void finalize(const Options& options, const EnvSpec& env, const std::string& layout);

  Trunk trunk() const;
  Body body_for(const EnvSpec& env) const { return {body, trunk().activation, env}; }
};

/// A network with the outputs of Actor::outputs_for, and "value".
/// With `seats`, "value" has one from -1 to 1 for each of them. A recurrent one also has NetworkSpec::state_outputs.
/// Throws InputError.
NetworkSpec actor_critic(const NetworkOptions& options, const EnvSpec& env, std::size_t seats = 0);

/// The same outputs where the actions are items, made of so many tokens. Each item goes through the hidden layers, and
/// is scored against the pool of its row. Throws InputError.
NetworkSpec item_scorer(const NetworkOptions& options, const EnvSpec& env, std::size_t tokens);

}  // namespace rollick
