#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/bytes.h"
#include "core/spaces.h"
#include "core/zones.h"
#include "learn/q/agent.h"
#include "rollick/error.h"

namespace rollick {
namespace {

class EnvAgent final : public Agent {
 public:
  EnvAgent(const EnvSource& env, const EnvBatch& batch, std::span<float> table)
      : envs_(env.make(batch)),
        categories_(category_counts(envs_->info().spec.observation)),
        choices_(choice_count(envs_->info().spec.actions)),
        table_(table),
        buffers_(envs_->info(), envs_->rows()),
        actions_(envs_->rows(), 1, Matrix::Rows::tight),
        taken_(envs_->rows()),
        tally_(envs_->rows()) {
    for (std::size_t i = batch.indices.first; i < batch.indices.end(); ++i)
      randoms_.push_back(generator(batch.seed, i, Purpose::training_actions));
  }

  void learn(const QRule& rule, std::size_t steps) override {
    Zone zone(Activity::env, "observe");
    envs_->observe(buffers_);
    for (std::size_t step = 0; step < steps; ++step) {
      zone.next(Activity::inference, "act");
      for (std::size_t env = 0; env < taken_.size(); ++env) act(rule, env);
      zone.next(Activity::env, "env step");
      envs_->step(actions_, buffers_);
      zone.next(Activity::learning, "update");
      for (std::size_t env = 0; env < taken_.size(); ++env) update(rule, env);
      tally_.add(buffers_, [this](std::size_t, const Episode& episode) { episodes.add(episode); });
    }
  }

  std::string save() const override {
    return std::string(bytes_of(randoms_))
        .append(bytes_of(tally_.rewards))
        .append(bytes_of(tally_.lengths))
        .append(envs_->save());
  }

  void load(std::string_view bytes) override {
    take_bytes(bytes, randoms_);
    take_bytes(bytes, tally_.rewards);
    take_bytes(bytes, tally_.lengths);
    envs_->load(bytes);
    if (envs_->info().foreign) tally_.clear();
  }

 private:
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

  void act(const QRule& rule, std::size_t env) {
    const Row here = row(buffers_.observations, buffers_.masks, env);
    const std::uint64_t draw = randoms_[env].bits();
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
    if (buffers_.acted[env] == 0) {
      ++idle_steps;
      return;
    }
    float next = 0;
    if (!buffers_.ended(env)) {
      next = row(buffers_.observations, buffers_.masks, env).best();
    } else if (buffers_.terminated[env] == 0) {
      // A mask with nothing legal ends the episode as surely as termination does.
      const float best = row(buffers_.final_observations, buffers_.final_masks, env).best();
      next = std::isinf(best) ? 0 : best;
    }
    const float value = rule.updated(*taken_[env], buffers_.rewards[env], next);
    if (!std::isfinite(value))
      throw Error(fmt::format("a value of the table reached {}; try smaller rewards or a lower q.gamma", value));
    *taken_[env] = value;
  }

  std::unique_ptr<VecEnv> envs_;
  std::vector<std::size_t> categories_;
  std::size_t choices_;
  std::span<float> table_;
  EnvBuffers buffers_;
  Matrix actions_;
  Buffer<float*> taken_;
  Buffer<Random> randoms_;
  EpisodeCounter tally_;
};

}  // namespace

std::unique_ptr<Agent> make_env_agent(const EnvSource& env, const EnvBatch& batch, std::span<float> table) {
  return std::make_unique<EnvAgent>(env, batch, table);
}

}  // namespace rollick
