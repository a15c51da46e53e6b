#include "learn/replay/transition_replay.h"

#include <gtest/gtest.h>

#include <deque>

namespace rollick {
namespace {

/// Transitions of an env whose observation is a number and a stack of random frames, which are its last axis or its
/// first. A step replaces so many of them.
class FrameSource {
 public:
  static constexpr std::size_t stacked = 4;
  static constexpr std::size_t cells = std::size_t{17} * 17;

  FrameSource(bool frames_last, std::size_t replaced)
      : env{"frames",
            {{Field::bytes("screen", frames_last ? std::vector{17, 17, 4} : std::vector{4, 17, 17}),
              Field::real("x", {0}, {1})},
             ActionSpace::discrete(2)}},
        frames_last_(frames_last),
        replaced_(replaced) {
    replace(stacked);
  }

  std::vector<float> next() {
    const TransitionColumns columns(env);
    std::vector<float> transition(columns.count);
    for (const std::size_t column : {columns.action.first, columns.reward, columns.discount})
      transition[column] = static_cast<float>(random_.uniform(0.1, 1));
    observe(transition.data());
    replace(replaced_);
    observe(&transition[columns.next_observation.first]);
    return transition;
  }

  EnvInfo env;

 private:
  void replace(std::size_t count) {
    for (std::size_t i = 0; i < count * cells; ++i) pixels_.push_back(static_cast<std::uint8_t>(random_.bits()));
    while (pixels_.size() > stacked * cells) pixels_.pop_front();
  }

  void observe(float* row) {
    row[0] = static_cast<float>(random_.uniform());
    const std::span bytes = ObservationColumns(env.spec.observation).bytes_in(row);
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[frames_last_ ? i % cells * stacked + i / cells : i] = pixels_[i];
  }

  bool frames_last_;
  std::size_t replaced_;
  Random random_;
  std::deque<std::uint8_t> pixels_;
};

/// Returns how many transitions the replay held at the end. It is saved and loaded on the way.
std::size_t expect_exact_draws(FrameSource source) {
  const TransitionReplay::Sizes sizes{100, 1};
  TransitionReplay replay(source.env, sizes);
  std::vector<std::vector<float>> by_slot(sizes.capacity);
  Random random;
  for (std::size_t step = 0; step < 350; ++step) {
    replay.add((by_slot[replay.slot_of(step)] = source.next()).data());
    if (step % 60 == 0) {
      Archive archive;
      replay.save(archive);
      TransitionReplay loaded(source.env, sizes);
      loaded.load(archive);
      EXPECT_EQ(loaded.count(), replay.count());
      replay = std::move(loaded);
    }
    for (int draw = 0; draw < 10; ++draw) {
      const std::size_t slot = replay.draw(random);
      std::vector<float> read(by_slot[0].size());
      replay.read(slot, read.data());
      EXPECT_TRUE(bytes_of(read) == bytes_of(by_slot[slot])) << "step " << step;
    }
  }
  return replay.count();
}

TEST(TransitionReplay, GivesBackEveryStackExactlyFromOneFrameForEachStep) {
  EXPECT_EQ(expect_exact_draws({false, 1}), 100U);
  EXPECT_EQ(expect_exact_draws({true, 1}), 100U);
}

TEST(TransitionReplay, NeverDrawsATransitionWhoseFramesHaveGone) {
  const std::size_t held = expect_exact_draws({false, 4});
  EXPECT_GT(held, 20U);
  EXPECT_LT(held, 40U);
}

TEST(TransitionReplay, TakesUnderEightGigabytesForAMillionAtariSteps) {
  const EnvInfo atari{"atari", {{Field::bytes("screen", {4, 84, 84})}, ActionSpace::discrete(18)}};
  EXPECT_LT(TransitionReplay::bytes_for(atari, {1'000'000, 32}), 7.6e9);
}

}  // namespace
}  // namespace rollick
