#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/options.h"
#include "envs/env_source.h"
#include "evaluate/episodes.h"
#include "learn/curriculum.h"
#include "learn/learner.h"
#include "train/placement/placement.h"

namespace rollick {

struct RunOptions {
  std::string algorithm;
  std::string env;
  std::int64_t seed = 0;
  std::optional<std::int64_t> steps = 1'000'000;
  std::optional<double> seconds{};
  std::optional<std::int64_t> episodes{};
  std::optional<double> until_return{};
  std::optional<std::int64_t> schedule_steps{};
  std::size_t threads = 0;

  std::string init{};
  double checkpoint_seconds = 10;
  bool trace = false;
  double rank_timeout = 600;
  std::string data{};
  std::size_t data_episodes = 100;

  void declare(Options& options);
  void declare_data(Options& options, bool is_of_games);
};

struct EvalOptions {
  std::int64_t every = 100'000;
  std::size_t episodes = 16;
  std::int64_t max_steps = EpisodePlan{}.max_steps;
  std::vector<std::string> opponents = EpisodePlan{}.opponents;
  std::size_t simulations = 0;
  std::string env{};
  std::vector<std::string> env_options{};

  void declare(Options& options);
};

/// Whether this eval.* option says how to play a policy, so that its file keeps it.
inline bool is_for_playing(const std::string& option) {
  return option == "eval.max_steps" || option == "eval.opponents" || option == "eval.simulations";
}

struct NamedAlgorithm {
  const char* name;
  std::unique_ptr<Algorithm> (*make)();
};

/// For a domain, before any setup is made.
void register_algorithm(const NamedAlgorithm& algorithm);
std::vector<std::string> algorithm_names();

/// An algorithm, an env and all their options, from which a run is made. Every function throws InputError.
class Setup {
 public:
  /// With the defaults, not the preset.
  Setup(const std::string& algorithm, const std::string& env);
  Setup(const std::string& algorithm, EnvChoice env);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  /// Lays settings over those before. Settings with run.steps, run.seconds or run.episodes replace the whole
  /// stopping rule, and those with a schedule replace run.schedule_steps. "version" is the config's, not an option.
  void apply(const std::vector<Setting>& settings, Origin origin);

  /// Applies the preset for this algorithm and env, or else the algorithm's default preset, as it was in the version
  /// that `config` states. `config` itself is not applied.
  void apply_preset(const std::vector<Setting>& config = {});

  /// Once the env's options are in. If `apply_preset` took the default preset and the env has an image, this lays the
  /// presets for images over everything and returns true, so that the caller applies the user's settings again.
  bool apply_image_presets();

  /// Makes a Python env give its observations in the form that this policy was trained on.
  void observe_as(const Policy& policy);

  /// Gives the options that nothing has set the values that they had in version 1 of the config.
  void use_first_defaults();

  /// Once all settings are in: fits the lengths that the user did not choose to the run. Steps are for one agent, so
  /// they are multiplied by the agents, and a run that stops only by the clock measures its schedules. `finalize` calls
  /// it.
  void fit_preset_lengths();

  /// Once all settings are in: checks that they agree and fit in memory, and fills in what follows from them.
  void finalize();

  /// In place of `finalize`, for playing a policy: builds the env from the data that the policy file kept.
  void restore_env(const std::string& data);

  /// After `finalize`: decides where the work runs, which may mean timing it.
  void place();

  /// In place of `place`, for a benchmark: throws InputError if the CPU would not compute in the precisions asked for.
  void check_precisions() const { placement_.check_precisions(); }

  /// After `restore_env`: the device that plays this policy. Throws InputError.
  const Device& place_playing(const Policy& policy, std::size_t threads);

  /// Throws InputError, starting with `source`, unless the policy has the env's roles, observations and actions.
  void check_fits(const Policy& policy, const std::string& source) const;

  /// Makes the env that eval.env names, in place of that name.
  void evaluate_with(std::shared_ptr<EnvBuilder> builder) { evaluation_builder_ = std::move(builder); }

  /// After `finalize`, on the first rank: where the best policy is picked.
  const EnvSource& evaluation_env() const { return evaluation_env_ ? evaluation_env_->source() : task(); }

  /// Writes into a policy, and those of its other roles, what it needs to know of this setup.
  void sign(Policy& policy) const;

  /// In place of `finalize`: a policy with fresh weights, for an importer to fill. It also keeps the algorithm's
  /// options that the user set, which a run that starts from it inherits.
  Policy untrained_policy();

  /// With the eval.* options.
  EpisodePlan episode_plan(std::size_t episodes, std::uint64_t seed, Purpose purpose) const;
  Evaluation play(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads) const;

  /// Before `finalize`, for an algorithm that has a teacher.
  void take_teacher(const Policy& teacher, const std::string& source) { algorithm_->take_teacher(teacher, source); }

  /// Points run.init at the run's own copy, relative to its config.
  void use_kept_initial(const std::string& name) { run_.init = name; }

  const RunOptions& run() const { return run_; }
  const EvalOptions& eval() const { return eval_; }
  const EnvSource& env() const { return env_; }
  const Curriculum& curriculum() const { return curriculum_; }

  /// What a policy is for and is evaluated on: the env of a curriculum's last stage, or else `env`; and its options.
  const EnvSource& task() const {
    return curriculum_.stages().empty() ? env_ : curriculum_.stages().back().env->source();
  }
  const Options& task_options() const {
    return curriculum_.stages().empty() ? options_ : curriculum_.stages().back().env->options();
  }

  const Placement& placement() const { return placement_; }
  std::optional<Workload> workload() const { return algorithm_->workload(env_, threads()); }
  const Algorithm& algorithm() const { return *algorithm_; }
  const Options& options() const { return options_; }
  bool may_change_on_resume(std::string_view option) const { return options_.has_role(option, Role::resumable); }

  /// Whether a checkpoint does not depend on the option, so that a branch of the run may change it.
  bool may_change_in_branch(std::string_view option) const;

  /// Does nothing if the option is not declared, or has been set.
  void change_default(const std::string& assignment);

  std::size_t threads() const;
  double bytes() const { return algorithm_->bytes(env_, threads()); }

 private:
  bool apply_preset_file(const std::string& name);
  void build_env(const std::string& data);
  void finalize_algorithm();
  void check_memory();
  std::string advice_on_images();
  void finalize_schedules();
  void check_ranks() const;
  void finalize_placement(bool has_network);

  RunOptions run_;
  EvalOptions eval_;
  std::unique_ptr<Algorithm> algorithm_;
  EnvSource env_;
  Curriculum curriculum_;
  Placement placement_;
  Options options_;
  std::shared_ptr<EnvBuilder> evaluation_builder_;
  std::unique_ptr<ConfiguredEnv> evaluation_env_;
  bool is_first_version_ = false;
  bool has_default_preset_ = false;
  std::optional<std::string> built_from_;  ///< The options and the data that the env was last built from.
};

}  // namespace rollick
