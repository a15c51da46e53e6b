#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/options.h"
#include "core/seeds.h"
#include "envs/vec_env.h"
#include "rollick/detail/env_adapter.h"

namespace rollick {

/// Which envs a batch holds. An env's episodes depend only on the seed, its index and the purpose.
struct EnvBatch {
  Range indices;
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::training_envs;
};

/// An env with its options, from which batches are made.
class EnvSource {
 public:
  EnvSource(std::string name, std::shared_ptr<const detail::ErasedEnv> env);

  void declare(Options& options);

  EnvInfo info() const;
  std::unique_ptr<VecEnv> make(const EnvBatch& batch) const;

  /// The memory that each env of a batch takes, with its buffers.
  double bytes_per_env() const;

 private:
  std::string name_;
  std::shared_ptr<const detail::ErasedEnv> env_;
  std::int64_t max_steps_;
};

}  // namespace rollick
