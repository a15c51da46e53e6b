#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Later releases may add fields to these structs, so set and read them by name.
// Each function throws InputError before any work starts, or Error when the work fails.

namespace rollick {

struct TrainOptions {
  std::string algorithm = "ppo";
  std::string env{};
  /// Options as on the command line, such as "ppo.envs=64" or "run.steps=1M". They override `config`.
  std::vector<std::string> settings{};
  std::filesystem::path config{};  ///< A TOML file of options. It overrides the preset.
  std::filesystem::path out{};     ///< The run folder. Empty: a fresh one under runs/.
  bool quiet = false;              ///< No progress or profile on standard error. Notices are still written.
};

struct ResumeOptions {
  std::filesystem::path run{};
  /// Only run.steps, run.seconds and run.episodes, which are new totals, run.until_return, run.threads, run.trace and
  /// run.checkpoint_seconds.
  std::vector<std::string> settings{};
  bool quiet = false;
  /// If it is set, `run` stays as it is, and a branch of it goes on in this new folder. Then `settings` may change
  /// hyperparameters too.
  std::filesystem::path out{};
};

struct TrainResult {
  std::filesystem::path run{};
  std::int64_t steps = 0;  ///< Env steps since the run began, through every resume.
  double seconds = 0;      ///< The time that those steps took.
  double steps_per_second = 0;
  std::optional<double> mean_return{};  ///< Of the last 100 training episodes; empty until one has ended.
  std::optional<double> best_return{};  ///< The evaluation of best.safetensors; empty if evaluation is off.
  int signal = 0;                       ///< The signal that stopped the run early, or 0.
  std::string findings{};  ///< What only this algorithm has to say, such as a grid's values, as text for people.
  std::string findings_json = "{}";  ///< The same as a JSON object, with the keys that `--json` adds.
};

/// Trains until the stopping rule holds. Meanwhile SIGINT, SIGTERM and SIGHUP make it save and return.
TrainResult train(const TrainOptions& options);

/// Continues a run from its newest good checkpoint.
TrainResult resume(const ResumeOptions& options);

struct EvaluateOptions {
  std::filesystem::path run{};  ///< A run folder, which stands for its last policy, or a policy file.
  std::int64_t episodes = 100;
  std::int64_t seed = 0;
  bool stochastic = false;  ///< Sample actions, as in training, instead of taking the likeliest.
  int threads = 0;          ///< 0: as many as there are cores to use.
  std::string device = "auto";
};

struct Evaluation {
  std::int64_t episodes = 0;
  double mean_return = 0;
  double std_return = 0;  ///< The standard deviation across episodes.
  double min_return = 0;
  double max_return = 0;
  double mean_length = 0;
  std::int64_t cut_short = 0;                    ///< Episodes that had not ended at eval.max_steps.
  std::map<std::string, double> role_returns{};  ///< Where agents have different roles, the mean return of each.
  std::vector<double> returns{};                 ///< This and the next have an entry for each episode.
  std::vector<double> lengths{};
};

/// Plays whole episodes, from seeds that training never uses, in the env that the policy was trained in.
Evaluation evaluate(const EvaluateOptions& options);

}  // namespace rollick
