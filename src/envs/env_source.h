#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/options.h"
#include "core/seeds.h"
#include "envs/renderer.h"
#include "envs/vec_env.h"
#include "games/rules.h"
#include "rollick/detail/env_adapter.h"

namespace rollick {

class Grid;

/// Which envs a batch holds. An env's episodes depend only on the seed, its index and the purpose.
struct EnvBatch {
  Range indices;
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::training_envs;
  bool one_episode = false;  ///< Nothing after an env's first episode is read, so its rows may stay idle from then on.
  Renderer* renderer = nullptr;
};

/// Means, by name, of what envs report besides their rewards.
using EnvStatistics = std::map<std::string, double>;

/// What an algorithm or an env has to say at the end of a run, beyond its returns.
struct RunSummary {
  std::string text{};
  std::string json = "{}";
};

/// An env that makes its own batches, where the Env concept does not fit.
class BatchedEnv {
 public:
  virtual ~BatchedEnv() = default;
  virtual EnvInfo info() const = 0;
  virtual std::size_t state_size() const = 0;
  virtual std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const = 0;

  /// The training batches' statistics since the last call.
  virtual EnvStatistics take_statistics() const { return {}; }
  virtual RunSummary run_summary() const { return {}; }

  /// Throws InputError, starting with `source`, if training cannot start from a policy that kept this data of its env.
  virtual void check_initial(const std::string& /*data*/, const std::string& /*source*/) const {}

  /// Null unless the env draws itself. `record` is empty to show it live. Throws InputError.
  virtual std::unique_ptr<Renderer> make_renderer(const Path& /*record*/) const { return nullptr; }

  /// Null unless it is a game.
  virtual const Rules* rules() const { return nullptr; }

  /// Empty unless the agents have different roles. Then only the roles make batches: see EnvSource::roles.
  virtual std::vector<std::shared_ptr<const BatchedEnv>> roles() const { return {}; }

  /// Whether it only stands in for an env, and makes no batches.
  virtual bool is_absent() const { return false; }

  /// Whether env.workers would apply to this env, and the user has turned them off.
  virtual bool workers_are_off() const { return false; }
};

struct BuiltEnv {
  std::shared_ptr<const detail::ErasedEnv> env{};
  std::shared_ptr<const Grid> grid{};           ///< The same env, if it is a grid.
  std::string data{};                           ///< What the env read from files, which a policy file keeps.
  std::shared_ptr<const BatchedEnv> batched{};  ///< In place of `env`.
};

/// Makes an env from its options.
class EnvBuilder {
 public:
  virtual ~EnvBuilder() = default;
  virtual void declare(Options& options) = 0;

  /// `stored` is an earlier build's data, to use in place of the files, or empty. Throws InputError.
  virtual BuiltEnv build(const std::string& stored) const = 0;

  /// A builder of the same env with default options; null if the env's name is enough to make one.
  virtual std::unique_ptr<EnvBuilder> another() const { return nullptr; }
};

/// How many envs to make when `option` says `wanted`. Throws InputError if the user chose a count that the env cannot
/// give.
std::size_t fitting_env_count(const EnvInfo& env, const Options& options, const char* option, std::size_t wanted);

std::unique_ptr<EnvBuilder> make_fixed_builder(BuiltEnv env);

/// The ENV of a run that learns from data alone.
inline constexpr const char* no_env_name = "none";

/// An env that is not built yet.
struct EnvChoice {
  std::string name;
  std::shared_ptr<EnvBuilder> builder;
};

/// An env with its options, from which batches are made.
class EnvSource {
 public:
  EnvSource(std::string name, std::shared_ptr<const detail::ErasedEnv> env);

  /// Until `finalize` has run, only `declare` may be called.
  explicit EnvSource(EnvChoice choice);

  void declare(Options& options);

  /// Builds the env from its options as they now are. A game is told of them if they are given. Throws InputError.
  void finalize(const std::string& stored_data = {}, const Options* options = nullptr);

  bool is_absent() const { return built_.batched && built_.batched->is_absent(); }
  EnvInfo info() const;
  std::unique_ptr<VecEnv> make(const EnvBatch& batch) const;
  const EnvBuilder& builder() const { return *builder_; }

  EnvStatistics take_statistics() const { return built_.batched ? built_.batched->take_statistics() : EnvStatistics(); }
  RunSummary run_summary() const { return built_.batched ? built_.batched->run_summary() : RunSummary(); }

  void check_initial(const std::string& data, const std::string& source) const {
    if (built_.batched) built_.batched->check_initial(data, source);
  }

  std::unique_ptr<Renderer> own_renderer(const Path& record) const {
    return built_.batched ? built_.batched->make_renderer(record) : nullptr;
  }

  /// A source for each role of the env's agents, or only this one if they are all alike. Roles share their envs: make
  /// each role's batch, in this order and with one EnvBatch, and step them with RolloutWorker::run_together.
  std::span<const EnvSource> roles() const { return has_roles() ? std::span(roles_) : std::span(this, 1); }
  bool has_roles() const { return !roles_.empty(); }

  bool workers_are_off() const { return built_.batched && built_.batched->workers_are_off(); }

  /// Null unless the env makes its own batches.
  const BatchedEnv* batched() const { return built_.batched.get(); }

  /// Null unless the env meets the Env concept.
  const std::shared_ptr<const detail::ErasedEnv>& native() const { return built_.env; }

  /// Nothing, unless the env can step on a device. Its tables are still the host's.
  std::optional<detail::DeviceEnv> for_device() const {
    return native() ? native()->for_device([](std::span<const std::byte> table) { return table.data(); })
                    : std::nullopt;
  }

  /// Null unless the env is a game.
  const Rules* game() const { return game_.get(); }

  /// Null unless the env is a grid, whose whole model is known.
  const Grid* grid() const { return built_.grid.get(); }
  const std::string& data() const { return built_.data; }

  /// The memory that each env of a batch takes, with its buffers.
  double bytes_per_env() const;

 private:
  std::string name_;
  std::shared_ptr<EnvBuilder> builder_;
  BuiltEnv built_;
  EnvInfo info_;
  std::shared_ptr<const Rules> game_;
  std::optional<std::int64_t> max_steps_;
  std::vector<EnvSource> roles_;
};

/// Those among the options in this TOML that a game itself takes, each as env.key=value, in order.
std::vector<std::string> game_options_in(std::string_view toml);

/// An env built from env.* settings, outside any run. Throws InputError.
class ConfiguredEnv {
 public:
  ConfiguredEnv(EnvChoice env, const std::vector<Setting>& settings);
  ConfiguredEnv(const ConfiguredEnv&) = delete;
  ConfiguredEnv& operator=(const ConfiguredEnv&) = delete;

  const EnvSource& source() const { return source_; }
  const Options& options() const { return options_; }

 private:
  EnvSource source_;
  Options options_;
};

}  // namespace rollick
