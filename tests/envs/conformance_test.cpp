// What every registered env must do, checked by random play.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/spaces.h"
#include "envs/grid/grid.h"
#include "envs/registry.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

constexpr std::size_t steps = 2100;

/// A batch in which each env takes random legal actions of its own.
class RandomPlay {
 public:
  RandomPlay(const std::string& name, const EnvBatch& batch)
      : envs(find_env(name).make(batch)),
        buffers(envs->info(), envs->size()),
        actions_(envs->size(), action_size(envs->info().spec.actions), Matrix::Rows::tight) {
    for (std::size_t i = batch.indices.first; i < batch.indices.end(); ++i) randoms.emplace_back(99, i);
    envs->observe(buffers);
  }

  void step() {
    const ActionSpace& space = envs->info().spec.actions;
    for (std::size_t row = 0; row < envs->size(); ++row) {
      for (std::size_t i = 0; i < space.low.size(); ++i) {
        actions_[row][i] = std::clamp(static_cast<float>(randoms[row].normal()), space.low[i], space.high[i]);
      }
      for (std::size_t part = 0, first = 0; part < space.choices.size();
           first += static_cast<std::size_t>(space.choices[part++])) {
        int choice = randoms[row].below(space.choices[part]);
        while (envs->info().has_masks && (buffers.masks[row] + first)[choice] == 0)
          choice = randoms[row].below(space.choices[part]);
        actions_[row][part] = static_cast<float>(choice);
      }
    }
    envs->step(actions_, buffers);
  }

  /// All that one env gives over the next steps.
  std::vector<float> history(std::size_t row) {
    std::vector<float> all;
    for (std::size_t i = 0; i < steps; ++i) {
      step();
      all.insert(all.end(), buffers.observations[row], buffers.observations[row] + buffers.observations.columns());
      all.insert(all.end(), {buffers.rewards[row], static_cast<float>(buffers.terminated[row]),
                             static_cast<float>(buffers.truncated[row])});
    }
    return all;
  }

  std::unique_ptr<VecEnv> envs;
  EnvBuffers buffers;
  std::vector<Random> randoms;

 private:
  Matrix actions_;
};

class Conformance : public testing::TestWithParam<std::string> {};

TEST_P(Conformance, SpecIsValid) { EXPECT_NO_THROW(check_spec(find_env(GetParam()).info().spec, GetParam())); }

TEST_P(Conformance, ObservationsStayWithinTheirBounds) {
  RandomPlay play(GetParam(), {{0, 8}});
  for (std::size_t step = 0; step < steps; ++step, play.step()) {
    for (std::size_t row = 0; row < 8; ++row) {
      const float* value = play.buffers.observations[row];
      for (const Field& field : play.envs->info().spec.observation) {
        for (std::size_t i = 0; i < field.low.size(); ++i, ++value) {
          ASSERT_TRUE(*value >= field.low[i] && *value <= field.high[i]) << field.name << " is " << *value;
        }
      }
    }
  }
}

TEST_P(Conformance, EpisodesEndAndAreTruncatedExactlyAtTheLimit) {
  RandomPlay play(GetParam(), {{0, 1}});
  int episodes = 0;
  for (int step = 0, length = 1; step < static_cast<int>(steps); ++step, ++length) {
    play.step();
    ASSERT_EQ(play.buffers.truncated[0] != 0, length == play.envs->info().spec.max_steps);
    if (!play.buffers.ended(0)) continue;
    ++episodes;
    length = 0;
  }
  EXPECT_GE(episodes, 2);
}

TEST_P(Conformance, AnEnvPlaysTheSameInAnyBatch) {
  EXPECT_EQ(RandomPlay(GetParam(), {{0, 5}, 7}).history(3), RandomPlay(GetParam(), {{3, 1}, 7}).history(0));
}

TEST_P(Conformance, SeedIndexAndPurposeEachChangeTheEpisodesIfThereIsChance) {
  std::set<std::vector<float>> histories;
  for (const EnvBatch& batch : {EnvBatch{{0, 1}, 1}, {{0, 1}, 2}, {{1, 1}, 1}, {{0, 1}, 1, Purpose::test_envs}}) {
    RandomPlay play(GetParam(), batch);
    play.randoms[0] = Random(5);
    histories.insert(play.history(0));
  }
  const EnvSource env = find_env(GetParam());
  const Grid* grid = env.grid();
  const bool no_chance = grid != nullptr && grid->rules().slip == 0 && grid->starts().size() == 1;
  EXPECT_EQ(histories.size(), no_chance ? 1U : 4U);
}

TEST_P(Conformance, ASavedEnvGoesOnExactly) {
  RandomPlay original(GetParam(), {{0, 2}, 1});
  for (int step = 0; step < 37; ++step) original.step();
  const std::string records = original.envs->save();
  RandomPlay copy(GetParam(), {{1, 1}, 2});
  copy.envs->load(records.substr(records.size() / 2));
  copy.envs->observe(copy.buffers);
  copy.randoms[0] = original.randoms[1];
  EXPECT_EQ(original.history(1), copy.history(0));
}

const std::vector<std::string> enrolled = [] {
  register_env("two-locks", TwoLocks{});
  register_env("aim", Aim{});
  return env_names();
}();

INSTANTIATE_TEST_SUITE_P(Envs, Conformance, testing::ValuesIn(enrolled), [](const auto& test) {
  std::string name = test.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

}  // namespace
}  // namespace rollick
