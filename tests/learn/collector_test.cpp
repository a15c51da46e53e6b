#include <gtest/gtest.h>

#include "learn/muzero/muzero.h"
#include "learn/muzero/steps.h"
#include "learn/ppo/algorithm.h"
#include "learn/q/q_learning.h"
#include "support/learning.h"

namespace rollick {
namespace {

/// A native env that a checkpoint cannot hold. An episode is ten steps, each of which pays 1.
struct Unrestorable final : BatchedEnv {
  struct Envs final : VecEnv {
    using VecEnv::VecEnv;
    std::string save() const override { return {}; }
    void load(std::string_view /*records*/) override { age = 0; }
    void write_observations(EnvBuffers& out) override {
      for (std::size_t row = 0; row < rows(); ++row) out.observations[row][0] = static_cast<float>(age);
    }
    void advance(ConstMatrixView /*actions*/, EnvBuffers& out) override {
      age = (age + 1) % 10;
      std::ranges::fill(out.rewards, 1.0F);
      std::ranges::fill(out.terminated, age == 0 ? 1 : 0);
      write_observations(out);
    }
    int age = 0;
  };

  EnvInfo info() const override {
    return {.name = {}, .spec = {{Field::discrete("age", 10)}, ActionSpace::discrete(2)}, .restorable = false};
  }
  std::size_t state_size() const override { return 0; }
  std::unique_ptr<VecEnv> make(EnvInfo given, const EnvBatch& batch) const override {
    return std::make_unique<Envs>(std::move(given), batch.indices);
  }

  static EnvSource source() {
    EnvSource env({"unrestorable", make_fixed_builder({.batched = std::make_shared<Unrestorable>()})});
    env.finalize();
    return env;
  }
};

constexpr const char* short_muzero = "muzero.envs=3 muzero.horizon=4 search.simulations=2 network.hidden=[8]";

TEST(Collector, NoLearnerJoinsAnEpisodeThatWasLostToTheOneAfterAResume) {
  for (const auto& [make, settings] : {std::pair{&make_ppo, "ppo.envs=3 ppo.horizon=4 ppo.minibatch=12"},
                                       {&make_muzero, short_muzero},
                                       {&make_q_learning, "q.envs=3 q.horizon=4"}}) {
    SCOPED_TRACE(settings);
    Learning first(make(), Unrestorable::source(), settings, 1, 1);
    first.iterate(1);
    Learning second(make(), Unrestorable::source(), settings, 2, 1);
    second.learner->load(first.saved());
    second.iterate(3);
    const EpisodeSummary episodes = second.learner->episodes();
    EXPECT_EQ(episodes.count, 3);
    EXPECT_EQ(episodes.mean_return, 10);
    EXPECT_EQ(episodes.mean_length, 10);
  }
}

TEST(Collector, MuZerosReplayEndsTheEpisodesThatAResumeLoses) {
  Learning first(make_muzero(), Unrestorable::source(), short_muzero, 1, 1);
  first.iterate(1);
  Learning second(make_muzero(), Unrestorable::source(), short_muzero, 2, 1);
  second.learner->load(first.saved());
  const Archive saved = second.saved();
  const std::string_view records = saved.bytes("replay.records");
  for (std::size_t i = 0; i < 12; ++i) {
    EXPECT_EQ(StepRecords::step(&records[i * records.size() / 12]).ending,
              i < 9 ? StepRecords::EpisodeEnd::none : StepRecords::EpisodeEnd::truncated);
  }
}

}  // namespace
}  // namespace rollick
