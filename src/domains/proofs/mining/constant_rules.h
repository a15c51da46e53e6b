#pragma once

#include "domains/proofs/logic/links.h"
#include "domains/proofs/mining/mining.h"

namespace rollick::logic {

/// The rules with one variable in the head, r(X,c) or r(X,X), whose body is s(X,d), s(X,A) or empty. Each atom may have
/// its arguments in either order. They are counted over all values of X but hubs, which would make that quadratic.
std::vector<Rule> constant_rules(const LinkIndex& index, const MiningOptions& options, ThreadPool& threads);

}  // namespace rollick::logic
