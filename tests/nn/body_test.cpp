#include <gtest/gtest.h>

#include "rollick/error.h"
#include "support/bodies.h"
#include "support/errors.h"

namespace rollick {
namespace {

TEST(Bodies, GiveTheSameGradientInAnyShardsAndToTheBitOnAnyThreads) {
  Random random(1);
  for (const std::string& kind : learning_kinds) {
    const Sample sample = ppo_sample(random_network(kind, random), 70, random);
    const std::vector<float> sharded = SampleTrainer(sample, native_device(), 1, 20).gradient();
    EXPECT_EQ(SampleTrainer(sample, native_device(), 3, 20).gradient(), sharded) << kind;
    EXPECT_TRUE(same_gradient(sample.spec, SampleTrainer(sample, native_device()).gradient(), sharded)) << kind;
  }
}

TEST(Bodies, GiveARowTheSameOutputsAloneAsAmongOthers) {
  Random random(2);
  for (const std::string& kind : learning_kinds) {
    const Sample sample = ppo_sample(random_network(kind, random), 41, random);
    const Matrix together = sample.outputs(native_device(), sample.inputs());
    for (const std::size_t row : {0U, 20U, 40U})
      EXPECT_TRUE(all_close(sample.outputs(native_device(), sample.inputs().row_range({row, 1})),
                            together.view().row_range({row, 1}), 0))
          << kind;
  }
}

TEST(Attention, IsUnchangedByTheOrderOfEntitiesAndByPadding) {
  constexpr std::size_t rows = 30;
  constexpr std::size_t each = 3;
  Random random(3);
  const Matrix entities = random_matrix(rows, 6 * each, random);
  for (const char* pool : {"max", "mean", "attention_pool"}) {
    // Row i has i % 7 entities, in random slots.
    const auto outputs = [&](std::size_t slots) {
      NetworkOptions options{.hidden = {8}};
      options.body = {.layers = {"dense(12)", "transformer(3)", "transformer(2)", pool}, .shape = {slots, each}};
      Sample sample{
          actor_critic(options, {{Field::real("x", std::vector(slots * each, -1.0F), std::vector(slots * each, 1.0F))},
                                 ActionSpace::discrete(4)})};
      Random same(4);
      sample.draw_parameters(same);
      Matrix inputs(rows, slots * each);
      std::vector<std::size_t> order(slots);
      std::iota(order.begin(), order.end(), 0);
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t i = 0; i < row % 7; ++i) {
          std::swap(order[i], order[between(random, static_cast<int>(i), static_cast<int>(slots) - 1)]);
          std::copy_n(entities[row] + i * each, each, inputs[row] + order[i] * each);
        }
      }
      return sample.outputs(native_device(), inputs);
    };
    const Matrix first = outputs(6);
    EXPECT_FALSE(all_close(first.view().row_range({5, 1}), first.view().row_range({6, 1}), 1e-3));
    for (const std::size_t slots : {6U, 7U, 40U}) EXPECT_TRUE(all_close(outputs(slots), first, 1e-5)) << pool << slots;
  }
}

TEST(Gru, TakesASequenceAsItTakesItsStepsOneByOne) {
  Random random(5);
  const Sample sample = ppo_sample(random_network("gru", random), 20, random);
  const Matrix together = sample.outputs(native_device(), sample.inputs());
  const std::size_t states = sample.spec.state_size();
  const std::size_t flag = sample.inputs().columns - 1;
  Matrix step = sample.dataset;
  for (std::size_t row = 0; row < step.rows(); ++row) {
    if (std::exchange(step[row][flag], 0) != 0)
      std::copy_n(together[row - 1] + together.columns() - states, states, step[row] + flag - states);
  }
  EXPECT_TRUE(all_close(sample.outputs(native_device(), step.view().left(flag + 1)), together, 1e-5));
}

TEST(LayerList, TakesArgumentsByPlaceOrByName) {
  const ListedLayer conv = ListedLayer::parse(" conv( 8, 5, dilation = 2, ) ");
  EXPECT_EQ((std::array{conv.width, conv.size, conv.stride, conv.dilation}), (std::array<std::size_t, 4>{8, 5, 1, 2}));
  EXPECT_EQ(ListedLayer::parse("max_pool(3)").stride, 3U);
}

TEST(LayerList, SaysWhatIsWrongWithALayer) {
  const EnvSpec env{.observation = {Field::real("x", std::vector(32, 0.0F), std::vector(32, 1.0F))},
                    .actions = ActionSpace::discrete(2),
                    .shape = {2, 4, 4}};
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"cnov(8)"}, "conv"},
      {{"conv"}, "needs a width"},
      {{"conv(8"}, "not closed"},
      {{"conv(0)"}, "width"},
      {{"conv(8, width=8)"}, "given twice"},
      {{"conv(8, strid=2)"}, "stride"},
      {{"flatten(1)"}, "at most 0"},
      {{"max_pool(5)"}, "larger than its grid of 4 by 4"},
      {{"flatten", "conv(8)"}, "needs a grid"},
      {{"conv(6)", "transformer(4)"}, "do not divide"},
      {{"transformer(2)"}, "cannot tell where a cell is"},
      {{"residual(2)"}, "odd"}};
  for (const auto& each : cases) {
    NetworkOptions options;
    options.body.layers = each.first;
    EXPECT_TRUE(mentions(message_of<InputError>([&] { return actor_critic(options, env); }), each.second));
  }
}

}  // namespace
}  // namespace rollick
