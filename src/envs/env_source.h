#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/options.h"
#include "core/seeds.h"
#include "envs/vec_env.h"
#include "rollick/detail/env_adapter.h"

namespace rollick {

class Grid;

/// Which envs a batch holds. An env's episodes depend only on the seed, its index and the purpose.
struct EnvBatch {
  Range indices;
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::training_envs;
};

struct BuiltEnv {
  std::shared_ptr<const detail::ErasedEnv> env;
  std::shared_ptr<const Grid> grid{};  ///< The same env, if it is a grid.
  std::string data{};                  ///< What it read from files, which a policy file keeps.
};

/// Makes an env that has options of its own.
class EnvBuilder {
 public:
  virtual ~EnvBuilder() = default;
  virtual void declare(Options& options) = 0;

  /// `stored` is an earlier build's data, to use in place of the files, or empty. Throws InputError.
  virtual BuiltEnv build(const std::string& stored) const = 0;
};

/// An env with its options, from which batches are made.
class EnvSource {
 public:
  EnvSource(std::string name, std::shared_ptr<const detail::ErasedEnv> env);
  EnvSource(std::string name, std::shared_ptr<EnvBuilder> builder);

  void declare(Options& options);

  /// Builds the env again from its options as they now are. Throws InputError.
  void settle(const std::string& stored_data = {});

  EnvInfo info() const;
  std::unique_ptr<VecEnv> make(const EnvBatch& batch) const;

  /// Null unless the env is a grid, whose whole model is known.
  const Grid* grid() const { return built_.grid.get(); }
  const std::string& data() const { return built_.data; }

  /// The memory that each env of a batch takes, with its buffers.
  double bytes_per_env() const;

 private:
  std::string name_;
  std::shared_ptr<EnvBuilder> builder_;
  BuiltEnv built_;
  EnvSpec spec_;
  std::optional<std::int64_t> max_steps_;
};

}  // namespace rollick
