#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/archive.h"
#include "core/options.h"
#include "core/ranks.h"
#include "core/thread_pool.h"
#include "envs/conformance.h"
#include "envs/env_source.h"
#include "evaluate/episodes.h"
#include "learn/collect/episode_log.h"
#include "policy/policy.h"
#include "search/model.h"

namespace rollick {

struct LoggedSteps;

struct Metric {
  std::string_view name;  ///< Outlives the iteration. Stable-Baselines3's name, where it has the same measure.
  double value;
};

using Metrics = std::vector<Metric>;

/// The loss on data that a learner does not learn from. With no env, it picks the best policy.
inline constexpr std::string_view held_out_metric = "eval/held_out_loss";

/// What a learner counts with `add_to_counter`, for the advice that ends a run.
namespace counters {
inline constexpr const char* inference_batches = "inference_batches";
inline constexpr const char* inference_rows = "inference_rows";
inline constexpr const char* inference_flop = "inference_flop";
inline constexpr const char* learning_flop = "learning_flop";
}  // namespace counters

/// The options through which an algorithm's user changes each cost.
struct TuningHints {
  std::string_view memory{};
  std::string_view inference_batch{};
  std::string_view iteration_size{};
  std::string_view learning_batch{};
  std::string_view passes{};        ///< How often each step is learnt from.
  std::string_view network_size{};  ///< Empty for a table.
  std::string_view parallel_work{};
  std::string_view about_learning{};  ///< The advice itself, for a learner that is neither a table nor dense products.
};

/// What a stage of a curriculum asks of a learner.
struct Stage {
  const EnvSource* env = nullptr;  ///< It has the spaces of the run's own.
  std::int64_t number = 0;         ///< Counts the changes of stage. Each starts new episodes, from seeds of its own.
  std::optional<double> learning_rate{};
  double success = 0;  ///< The least return of an episode that succeeds.
};

/// An algorithm at work. The loop in train/ owns stopping, checkpoints, evaluation and signals.
class Learner {
 public:
  virtual ~Learner() = default;

  /// Collects and learns once, and appends what it measured. Schedules are read at `progress`, from 0 to 1.
  /// After an error, the learner must not be saved.
  virtual void iterate(double progress, Metrics& metrics) = 0;

  virtual std::int64_t steps() const = 0;
  virtual EpisodeSummary episodes() const = 0;

  /// The FLOP of the matrix products that the algorithm has called for, since this object was made.
  virtual double arithmetic() const = 0;
  virtual std::size_t parameter_count() const = 0;

  /// The current policy. The caller fills in where it came from, but keeps an `algorithm` that the learner has set.
  virtual Policy policy() const = 0;

  virtual RunSummary run_summary() const { return {}; }

  /// Signs that the run cannot learn, each with an option to try.
  virtual std::vector<std::string> diagnose() const { return {}; }

  /// For an algorithm that `takes_curricula`. The first stage's env is the one that the learner started with.
  virtual void enter_stage(const Stage& /*stage*/) {}
  virtual SuccessCounts success_counts() const { return {}; }  ///< Of the last iteration.

  /// Since this object was made.
  virtual SearchCounts searched() const { return {}; }

  /// All that later iterations depend on, whatever the number of threads. The archive may refer to the learner's
  /// memory. Every rank calls these, and the first rank's archive is whole, for any number of ranks to load.
  virtual void save(Archive& archive) const = 0;
  virtual void load(const Archive& archive) = 0;
};

/// What a learner works with. All of it but `initial` and `data` outlives the learner.
struct LearnerContext {
  const EnvSource& env;
  ThreadPool& threads;
  std::uint64_t seed = 0;
  const Policy* initial = nullptr;  ///< Weights to start from, if any. It fits the env and passed `check_initial`.
  Devices devices{};
  Ranks& ranks = Ranks::alone();      ///< Each rank has its share of the envs and of every minibatch.
  const LoggedSteps* data = nullptr;  ///< Null if the learner will be loaded.
  bool will_be_loaded = false;
  Path games{};  ///< For an algorithm that `takes_games`: the file of them, if any.

  /// The parameters of a new network; or zeros, which take no time, if a checkpoint will replace them.
  std::vector<float> fresh_parameters(const NetworkSpec& network) const {
    return will_be_loaded ? std::vector<float>(network.parameter_count()) : initial_parameters(network, seed);
  }
};

/// The work that a run would give its devices.
struct Workload {
  NetworkSpec acting{};
  std::vector<std::string> acting_outputs{};
  std::size_t acting_rows = 0;  ///< In one call by one thread.
  NetworkSpec learning{};
  std::size_t learning_rows = 0;
  std::size_t horizon = 0;      ///< Steps of advantages estimated for each of `acting_rows`; 0 if none are.
  bool shares_batches = false;  ///< On a GPU, all threads act in two SharedBatches.
  bool suits_int8 = false;      ///< Whether `auto` may search in int8.

  /// Why the envs cannot step on a device. If it is empty, the next three are set.
  std::string device_obstacle = "only ppo can step its envs on a device";
  const EnvSource* env = nullptr;
  std::size_t envs = 0;

  /// Returns a function that collects one rollout of so many envs, which step on the device.
  std::function<std::function<void()>(const Device& device, std::size_t envs, std::size_t horizon)> rollouts{};
};

/// In steps. They apply where neither a preset nor the user has set them.
struct UsualLengths {
  std::int64_t steps = 0;
  std::int64_t between_evaluations = 0;
};

/// An algorithm's options, from which its learner is made.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  virtual void declare(Options& options) = 0;

  /// For an algorithm that needs other things of an env than its steps: the same env with a builder of its own.
  virtual EnvChoice own_form_of(EnvChoice env) const { return env; }

  /// For an algorithm whose policies have no network: their episodes. Throws InputError.
  virtual std::optional<Evaluation> evaluate(const Policy& /*policy*/, const EnvSource& /*env*/,
                                             const EpisodePlan& /*plan*/, ThreadPool& /*threads*/) const {
    return std::nullopt;
  }

  /// For an algorithm that overfits: the run's policy is its best, and not its last.
  virtual bool keeps_only_best() const { return false; }

  virtual std::optional<UsualLengths> usual_lengths(const EnvSource& /*env*/) const { return std::nullopt; }

  /// With a teacher, run.init names a policy of another algorithm, which `take_teacher` gets before `finalize` and on
  /// every resume. Throws InputError, starting with `source`.
  virtual bool has_teacher() const { return false; }
  virtual void take_teacher(const Policy& /*teacher*/, const std::string& /*source*/) {}

  /// Once all options are set: fills in those that follow from others, and throws InputError if they do not agree.
  virtual void finalize(const Options& options, const EnvSource& env) = 0;

  /// The settings that suit a start from this policy, whose critics may be lost. With nothing, the algorithm takes only
  /// a policy of its own, and takes it whole.
  virtual std::optional<std::vector<std::string>> settings_to_start_from(const Policy& /*policy*/) const {
    return std::nullopt;
  }

  virtual bool takes_data() const { return false; }
  virtual bool takes_games() const { return false; }   ///< Its run.data is a file of games, which the learner reads.
  virtual bool needs_rewards() const { return true; }  ///< In that data.
  virtual bool needs_env() const { return true; }      ///< If not, it needs data.

  /// Throws InputError, starting with `source`, unless the learner can start from `policy`.
  virtual void check_initial(const Policy& policy, const std::string& source) const = 0;

  /// An upper estimate of the learner's memory.
  virtual double bytes(const EnvSource& env, std::size_t threads) const = 0;

  /// The replay's part of `bytes`. A checkpoint holds the whole replay, however many ranks share it.
  virtual double replay_bytes(const EnvSource& /*env*/) const { return 0; }

  /// Agents that learn apart from each other, and whose steps all count towards the run's.
  virtual std::size_t agents() const { return 1; }

  /// As TOML: the options that a policy keeps because they say how to play it.
  virtual std::string playing_options() const { return {}; }

  virtual bool searches() const { return false; }
  virtual GameUse game_use() const { return {}; }
  virtual bool takes_curricula() const { return false; }
  virtual bool takes_roles() const { return false; }  ///< See EnvSource::roles.

  /// The option that counts the envs that ranks share, and its value; 0 if ranks cannot share the work.
  virtual std::pair<std::string, std::size_t> shared_envs() const { return {}; }

  /// More threads than this would have nothing to do.
  virtual std::size_t useful_threads() const = 0;

  virtual TuningHints tuning_hints() const = 0;

  /// Nothing, if the algorithm has no network.
  virtual std::optional<Workload> workload(const EnvSource& /*env*/, std::size_t /*threads*/) const {
    return std::nullopt;
  }

  /// The policy that a run would start from, less its normaliser; nothing, if networks cannot be imported for it.
  virtual std::optional<Policy> untrained(const EnvSource& /*env*/, std::uint64_t /*seed*/) const {
    return std::nullopt;
  }

  virtual std::unique_ptr<Learner> start(const LearnerContext& context) const = 0;
};

}  // namespace rollick
