#pragma once

#include <deque>

#include "core/options.h"
#include "envs/vec_env.h"
#include "policy/policy.h"

namespace rollick {

struct PoolOptions {
  double share = 0;
  std::size_t size = 32;
  std::int64_t every = 200'000;
  std::size_t teams = 0;

  void declare(Options& options);

  /// Throws InputError.
  void finalize(const EnvInfo& env, std::size_t envs);

  /// The learner's team in an env where it plays against the pool, or nothing where it takes every team.
  std::optional<std::size_t> own_team(std::size_t env) const;
};

/// Of the games against the pool that ended in a rollout.
struct PoolGames {
  double count = 0;
  double score = 0;
  double expected = 0;
};

/// Past policies of one network, each with the rating that the learner had when it was kept.
class Pool {
 public:
  struct Member {
    std::vector<float> parameters;
    Normalizer normalizer;
    double rating;
  };

  explicit Pool(const PoolOptions& options) : options_(options) {}

  /// Whether the learner should now be added.
  bool is_due(std::int64_t steps) const { return steps >= due_; }
  void add(std::vector<float> parameters, const Normalizer& normalizer, std::int64_t steps);

  /// The opponent for the rollout that starts at this step.
  const Member& draw(std::uint64_t seed, std::int64_t steps) const;

  void rate(const PoolGames& games);
  double rating() const { return rating_; }
  std::size_t size() const { return members_.size(); }

  void save(Archive& archive) const;
  void load(const Archive& archive, std::size_t parameters, const std::vector<Field>& observation);

 private:
  const PoolOptions& options_;
  std::deque<Member> members_;
  double rating_ = 0;
  std::int64_t due_ = 0;
};

}  // namespace rollick
