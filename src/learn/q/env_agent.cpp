#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/bytes.h"
#include "core/spaces.h"
#include "core/zones.h"
#include "learn/q/agent.h"
#include "rollick/error.h"

namespace rollick {
namespace {

class EnvAgent final : public Agent, RolloutWorker {
 public:
  EnvAgent(const EnvSource& env, const EnvBatch& batch, std::span<float> table)
      : RolloutWorker(env.make(batch), batch.seed, Purpose::training_actions),
        categories_(category_counts(envs().info().spec.observation)),
        choices_(choice_count(envs().info().spec.actions)),
        table_(table),
        actions_(rows().count, 1, Matrix::Rows::tight),
        taken_(rows().count) {}

  void learn(const QRule& rule, std::size_t steps) override {
    rule_ = rule;
    run(steps);
  }

  std::string save() override {
    return std::string(bytes_of(randoms()))
        .append(bytes_of(episode_returns()))
        .append(bytes_of(episode_lengths()))
        .append(envs().save());
  }

  void load(std::string_view bytes) override {
    take_bytes(bytes, randoms());
    take_bytes(bytes, episode_returns());
    take_bytes(bytes, episode_lengths());
    load_envs(bytes);
  }

 private:
  ConstMatrixView act(Zone& zone) override {
    zone.next(Activity::inference, "act");
    for (std::size_t env = 0; env < taken_.size(); ++env) choose(rule_, env);
    return actions_;
  }

  void record(Zone& zone) override {
    zone.next(Activity::learning, "update");
    for (std::size_t env = 0; env < taken_.size(); ++env) update(rule_, env);
  }

  void end_episode(std::size_t /*row*/, const Episode& episode) override { episodes.add(episode); }

  /// One state's values, and which actions are legal there.
  struct Row {
    std::span<float> values;
    const float* mask;

    bool legal(std::size_t action) const { return mask == nullptr || mask[action] > 0; }

    float best() const {
      float most = -INFINITY;
      for (std::size_t action = 0; action < values.size(); ++action)
        most = legal(action) ? std::max(most, values[action]) : most;
      return most;
    }
  };

  Row row(const Matrix& observations, const Matrix& masks, std::size_t env) const {
    return {table_.subspan(state_index(categories_, observations[env]) * choices_, choices_),
            masks.rows() > 0 ? masks[env] : nullptr};
  }

  void choose(const QRule& rule, std::size_t env) {
    const Row here = row(buffers().observations, buffers().masks, env);
    const std::uint64_t draw = randoms()[env].bits();
    const float enough = rule.explores(draw) ? -INFINITY : here.best();
    const auto candidate = [&](std::size_t action) { return here.legal(action) && here.values[action] >= enough; };
    std::size_t candidates = 0;
    for (std::size_t action = 0; action < choices_; ++action) candidates += candidate(action) ? 1 : 0;
    std::size_t action = 0;
    for (std::size_t skipped = QRule::one_of(candidates, draw); !candidate(action) || skipped-- > 0;) ++action;
    actions_[env][0] = static_cast<float>(action);
    taken_[env] = &here.values[action];
  }

  void update(const QRule& rule, std::size_t env) {
    if (buffers().acted[env] == 0) {
      ++idle_steps;
      return;
    }
    float next = 0;
    if (!buffers().ended(env)) {
      next = row(buffers().observations, buffers().masks, env).best();
    } else if (buffers().terminated[env] == 0) {
      // A mask with nothing legal ends the episode as surely as termination does.
      const float best = row(buffers().final_observations, buffers().final_masks, env).best();
      next = std::isinf(best) ? 0 : best;
    }
    const float value = rule.updated(*taken_[env], buffers().rewards[env], next);
    if (!std::isfinite(value))
      throw Error(fmt::format("a value of the table reached {}; try smaller rewards or a lower q.gamma", value));
    *taken_[env] = value;
  }

  std::vector<std::size_t> categories_;
  std::size_t choices_;
  std::span<float> table_;
  Matrix actions_;
  Buffer<float*> taken_;
  QRule rule_{0, 0, 0};
};

}  // namespace

std::unique_ptr<Agent> make_env_agent(const EnvSource& env, const EnvBatch& batch, std::span<float> table) {
  return std::make_unique<EnvAgent>(env, batch, table);
}

}  // namespace rollick
