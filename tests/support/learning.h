#pragma once

#include <map>
#include <sstream>
#include <string>

#include "evaluate/episodes.h"
#include "learn/learner.h"

namespace rollick {

/// A learner of an algorithm, with key=value settings.
class Learning {
 public:
  Learning(const std::unique_ptr<Algorithm>& algorithm, EnvSource env, const std::string& settings, std::size_t threads,
           std::uint64_t seed, const Devices& devices = {})
      : env_(std::move(env)), threads_(threads) {
    Options options;
    algorithm->declare(options);
    std::istringstream words(settings);
    for (std::string word; words >> word;) options.set(parse_assignment(word), Origin::user);
    algorithm->finalize(options, env_);
    learner = algorithm->start({env_, threads_, seed, nullptr, devices});
  }

  /// Returns the last iteration's metrics.
  std::map<std::string_view, double> iterate(int times, double progress = 0) {
    std::map<std::string_view, double> last;
    for (int i = 0; i < times; ++i) {
      Metrics metrics;
      learner->iterate(progress, metrics);
      last.clear();
      for (const auto& [name, value] : metrics) last[name] = value;
    }
    return last;
  }

  Archive saved() const {
    Archive archive;
    learner->save(archive);
    return archive;
  }

  std::string state() const { return saved().serialize({"test", 1}); }
  double score() { return play_episodes(learner->policy(), env_, {.episodes = 200}, threads_).mean_return; }

 private:
  EnvSource env_;
  ThreadPool threads_;

 public:
  std::unique_ptr<Learner> learner;
};

}  // namespace rollick
