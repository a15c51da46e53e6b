#include "report/advice.h"

#include <gtest/gtest.h>

#include "support/errors.h"

namespace rollick {
namespace {

ZoneProfile leaf(const char* name, Activity activity, double seconds) {
  return {name, activity, seconds, seconds, seconds};
}

/// A run whose only work is `zones`, on a core that peaks at 100 FLOP/s.
RunProfile run_of(std::vector<ZoneProfile> zones, std::map<std::string, double> counted = {}, std::size_t threads = 1) {
  double seconds = 0;
  for (const ZoneProfile& zone : zones) seconds += zone.seconds;
  return {
      .profile = {seconds / static_cast<double>(threads), threads, {.children = std::move(zones)}, std::move(counted)},
      .env = "maze",
      .steps = {0, 1000},
      .peak = 100,
      .cores = threads,
      .parameters = 12'345,
      .tuning_hints = {"", "ACTING-BATCH", "", "LEARNING-BATCH", "PASSES", "SIZE", "PARALLEL"}};
}

TEST(Advice, SaysWhatAStepOfASlowEnvCosts) {
  const Advice advice = advise(run_of({leaf("env step", Activity::env, 3), leaf("forward", Activity::learning, 1)}));
  EXPECT_EQ(advice.bottleneck, "env");
  EXPECT_TRUE(mentions(advice.text, "A step of maze takes 3 ms, which is 75% of the work"));
}

TEST(Advice, OffersPythonCodeNoThreadsAndWorkersOnlyWhereTheyAreOff) {
  RunProfile run = run_of({leaf("env step", Activity::env, 3)});
  run.cores = run.useful_threads = 4;
  EXPECT_TRUE(mentions(advise(run).text, "more --threads"));
  run.one_thread = true;
  EXPECT_TRUE(advise(run).text.ends_with("raise PASSES to learn more from each."));
  run.workers_are_off = true;
  EXPECT_TRUE(mentions(advise(run).text, "env.workers"));
}

TEST(Advice, NamesTheListedLayersWhereTheyAreTheCost) {
  RunProfile run = run_of({leaf("backward", Activity::learning, 1)});
  run.tuning_hints.network_size = "network.hidden";
  EXPECT_TRUE(advise(run).text.ends_with("shrink network.hidden."));
  run.listed_share = 0.9;
  EXPECT_TRUE(advise(run).text.ends_with("network.width or network.layers."));
}

TEST(Advice, BlamesInferenceBatchesOnlyIfTheyAreSmallAndInefficient) {
  const auto advice = [](double rows, double flop) {
    return advise(run_of(
        {leaf("act", Activity::inference, 1)},
        {{counters::inference_rows, 10 * rows}, {counters::inference_batches, 10}, {counters::inference_flop, flop}}));
  };
  EXPECT_TRUE(mentions(advice(2, 9).text, "too small to be efficient. At 2 rows each"));
  EXPECT_TRUE(mentions(advice(2, 9).text, "9% of the peak and takes 100% of the work. Raise ACTING-BATCH"));
  EXPECT_EQ(advice(64, 9).bottleneck, "network");
  EXPECT_EQ(advice(2, 70).bottleneck, "network");
}

TEST(Advice, TellsTheOptimizersCostFromThePasses) {
  const auto text = [](double optimizer) {
    return advise(run_of({leaf("backward", Activity::learning, 1), leaf("optimizer", Activity::learning, optimizer)}))
        .text;
  };
  EXPECT_TRUE(mentions(text(0.1), "the network (12,345 parameters)"));
  EXPECT_TRUE(mentions(text(0.1), "Lower PASSES"));
  EXPECT_TRUE(mentions(text(1), "Raise LEARNING-BATCH"));
}

TEST(Advice, NamesWhatIdleThreadsWaitFor) {
  const RunProfile run =
      run_of({leaf("env step", Activity::env, 1), {"wait for work", Activity::waiting, 7, 7}}, {}, 8);
  EXPECT_EQ(advise(run).bottleneck, "env");
  EXPECT_TRUE(mentions(advise(run).text, "wait 88% of their time: raise PARALLEL"));
}

TEST(Advice, NamesTheOptionForEvaluationAndForSaving) {
  ZoneProfile evaluation{"evaluate", Activity::evaluation, 1};
  evaluation.children = {leaf("act", Activity::inference, 1)};
  EXPECT_TRUE(mentions(advise(run_of({evaluation})).text, "raise eval.every"));
  EXPECT_TRUE(mentions(advise(run_of({leaf("save", Activity::saving, 1)}, {{"checkpoints", 9}})).text,
                       "run.checkpoint_seconds"));
  EXPECT_TRUE(
      mentions(advise(run_of({leaf("save", Activity::saving, 1)}, {{"checkpoints", 1}})).text, "saved only once"));
}

}  // namespace
}  // namespace rollick
