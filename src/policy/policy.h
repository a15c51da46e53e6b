#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/archive.h"
#include "nn/device.h"
#include "nn/network_spec.h"
#include "nn/precision.h"
#include "policy/action_map.h"
#include "policy/normalizer.h"
#include "policy/world_model.h"
#include "rollick/spaces.h"

namespace rollick {

inline constexpr Format policy_format{"rollick-policy", 2};

/// In a run folder.
inline constexpr const char* last_policy_name = "policy.safetensors";

inline constexpr const char* no_probabilities =
    "a table, like a policy of dqn, holds values, not probabilities, so it has no stochastic actions";

/// Takes the output "value" to the env's units: `scale * output + offset`.
struct ValueUnits {
  double scale = 1;
  double offset = 0;

  /// Where every episode has this length, learning took `reward` off each step but the last, and `last_reward` off
  /// that. The offset is then their discounted sum over the steps that are left.
  std::int64_t length = 0;
  double reward = 0;
  double last_reward = 0;
  double gamma = 1;
};

struct NamedArray {
  std::string name;
  std::size_t columns = 1;
  std::vector<float> values{};
};

/// All that it takes to map a raw observation to an action, and to rebuild the env that it was trained in.
struct Policy {
  NetworkSpec network{};
  std::vector<float> parameters{};
  Normalizer normalizer{};
  EnvSpec spaces{};
  ActionMap action_map{};

  std::string algorithm{};
  std::string env{};
  std::string options{};  ///< TOML: the run's env.*, network.* and eval.max_steps.
  std::int64_t steps = 0;
  std::string env_data{};  ///< What the env read from files, such as its map.
  bool masked = false;     ///< It learnt with action masks, so it knows nothing of illegal actions.
  /// JSON: how a Python env's observations and actions map to `spaces`. Empty if they need no mapping.
  std::string layout{};
  std::optional<WorldModel> model{};        ///< MuZero's.
  Precision precision = Precision::fp32;    ///< To which the parameters have been rounded.
  const Device* device = &native_device();  ///< Where it runs, which is no part of its file.

  /// Where agents have different roles, each role has a policy. A run's policy is then the first role's, and holds the
  /// others.
  std::string role{};
  std::vector<std::string> agents{};
  std::vector<Policy> other_roles{};

  /// Nothing if they are not known, and for a table or a network that searches, whose values are in the env's.
  std::optional<ValueUnits> value_units{};

  /// In place of a network: the parameters of a model that takes no actions, which only its own algorithm can run.
  std::vector<NamedArray> arrays{};

  /// Throws InputError, starting with `source`, if it has such a model.
  void require_network(const std::string& source) const;

  /// This policy, and then those of the other roles.
  std::vector<const Policy*> roles() const;
  Policy without_other_roles() const;

  /// Throws InputError, starting with `source`, if it has other roles.
  void require_one_role(const std::string& source) const;

  /// Whether its outputs are the values of its choices, and not their logits.
  bool is_greedy() const { return network.is_table() || algorithm == "dqn"; }

  /// Throws InputError if it `is_greedy`.
  void require_probabilities() const;

  /// Forward passes through the policy's network, or through one of its model's. A table's policy must outlive the
  /// result.
  std::unique_ptr<Inference> inference(const std::vector<std::string>& outputs, const Network* other = nullptr) const {
    return other != nullptr ? device->make_inference(other->spec, other->parameters, outputs)
                            : device->make_inference(network, parameters, outputs);
  }

  /// Throws InputError, starting with `source`, unless the env has the observations and actions of this policy.
  void check_fits(const EnvSpec& env_spec, const std::string& env_layout, const std::string& env_name,
                  const std::string& source) const;
};

/// Throws InputError for a table, or a weight that the precision cannot hold.
Policy rounded(Policy policy, Precision precision);

std::string serialize(const Policy& policy);
void write_policy(const Path& path, const Policy& policy);

/// Throws InputError if the file is not a whole, consistent policy.
Policy read_policy(const Path& path);
Policy parse_policy(std::string_view bytes, const std::string& source);

/// Throws InputError, starting with `source`, unless training `network` can start from `policy`.
void check_same_network(const Policy& policy, const NetworkSpec& network, bool normalized, const std::string& source);

void put_normalizer(Archive& archive, const Normalizer& normalizer, const std::string& prefix = {});
Normalizer get_normalizer(const Archive& archive, const std::vector<Field>& observation,
                          const std::string& prefix = {});

}  // namespace rollick
