#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "nn/native/weights.h"
#include "policy/inference_session.h"

namespace rollick {

/// A policy with its network frozen and packed for serving, in the env's own numbers. Threads share it.
class ServedPolicy : public Signature {
 public:
  /// Throws InputError, starting with `source`.
  ServedPolicy(const Policy& policy, const std::string& source, std::optional<std::uint64_t> sampling_seed = {});

  /// A warmed-up session for so many rows. This object must outlive it.
  InferenceSession session(std::size_t rows) const;

  /// The memory that it takes with so many sessions of one row.
  std::size_t bytes(std::size_t sessions) const;

  std::string layout;

 private:
  std::optional<std::uint64_t> sampling_seed_;
  mutable std::atomic<std::uint64_t> sessions_ = 0;
  std::vector<std::string> outputs_;
  Network table_;  ///< Empty unless the policy is a table, which has no `weights_`.
  std::shared_ptr<const native::Weights> weights_;
};

}  // namespace rollick
