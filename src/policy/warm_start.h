#pragma once

// Starting from a policy of another algorithm, of which only the layers that act carry over.

#include <string>

#include "policy/policy.h"

namespace rollick {

/// Whether the policy acts by one pass through a network, with no search.
bool has_plain_actor(const Policy& policy);

/// Throws InputError, starting with `source`, unless `network` acts through the same layers as the policy.
void check_same_actor(const Policy& policy, const NetworkSpec& network, bool normalized, const std::string& source);

/// Copies those layers' parameters, and the deviation of real actions if `network` can hold it. Each copy of an
/// imported graph in `network`, such as a critic's, starts as the policy's does.
void take_actor(const Policy& policy, Network& network);

}  // namespace rollick
