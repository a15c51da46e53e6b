#include "core/profiler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "core/histogram.h"
#include "core/thread_pool.h"
#include "rollick/error.h"
#include "rollick/random.h"

namespace rollick {
namespace {

const ZoneProfile& child(const ZoneProfile& zone, std::string_view name) {
  for (const ZoneProfile& each : zone.children) {
    if (each.name == name) return each;
  }
  throw Error(zone.name + " has no " + std::string(name));
}

TEST(Histogram, QuantilesAreWithinAFewPercentOfASortsAtAnyScale) {
  Random random(1);
  for (const double doublings : {3, 12, 62}) {
    Histogram even;
    Histogram odd;
    std::vector<std::uint64_t> values(1000);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<std::uint64_t>(std::exp2(random.uniform(0, doublings)));
      (i % 2 == 0 ? even : odd).add(values[i]);
    }
    even.merge(odd);
    std::sort(values.begin(), values.end());
    for (const std::size_t rank : {500U, 950U, 990U, 1000U}) {
      EXPECT_NEAR(even.quantile(static_cast<double>(rank) / 1000) / static_cast<double>(values[rank - 1]), 1, 0.032);
    }
  }
}

TEST(Histogram, HoldsNothingOneValueAndTheLargest) {
  Histogram histogram;
  EXPECT_EQ(histogram.quantile(0.5), 0);
  histogram.add(1001);
  EXPECT_EQ(histogram.quantile(0.99), 1001);
  histogram.add(0);
  EXPECT_EQ(histogram.mean(), 500.5);
  histogram.add(~std::uint64_t{0});
  EXPECT_NEAR(histogram.quantile(1) / 0x1p64, 1, 0.032);
}

TEST(Profiler, ZonesNestAndTheirTimesAddUpToTheWall) {
  Profiler profiler(1);
  for (int i = 0; i < 3; ++i) {
    const Zone outer(Activity::learning, "outer");
    Zone zone(Activity::env, "first");
    zone.next(Activity::inference, "second");
    zone.next(Activity::env, "first");
    add_to_counter("things", 2);
  }
  { const Zone alone(Activity::env, "first"); }
  const Profile profile = profiler.profile();
  const ZoneProfile& outer = child(profile.root, "outer");
  EXPECT_EQ(outer.calls, 3U);
  EXPECT_EQ(child(outer, "first").calls, 6U);
  EXPECT_EQ(child(outer, "second").activity, Activity::inference);
  EXPECT_EQ(child(profile.root, "first").calls, 1U);
  EXPECT_NEAR(3 * outer.latency.mean, outer.seconds, 1e-12);
  EXPECT_NEAR(profile.root.seconds, profile.seconds, 1e-12);
  EXPECT_EQ(profile.counters.at("things"), 6);
}

TEST(Profiler, AgreesWithTheSystemsClock) {
  const Stopwatch around;
  Profiler profiler(1);
  double inside = 0;
  {
    const Zone zone(Activity::env, "sleep");
    const Stopwatch watch;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    inside = watch.seconds();
  }
  const Profile profile = profiler.profile();
  EXPECT_GE(child(profile.root, "sleep").seconds, 0.8 * inside);
  EXPECT_LE(child(profile.root, "sleep").seconds, 1.2 * around.seconds());
}

TEST(Profiler, ThreadsOfAPoolRecordUnderTheCallersZone) {
  ThreadPool pool(3);
  Profiler profiler(3, 3000);
  for (int round = 0; round < 5; ++round) {
    const Zone outer(Activity::learning, "outer");
    pool.for_each(6, [](std::size_t, std::size_t) {
      const Zone zone(Activity::env, "task");
      add_to_counter("tasks", 1);
    });
  }
  const Profile profile = profiler.profile();
  const ZoneProfile& outer = child(profile.root, "outer");
  EXPECT_EQ(outer.calls, 5U);
  EXPECT_EQ(outer.children.size(), 1U);
  EXPECT_EQ(child(outer, "task").calls, 30U);
  EXPECT_LT(child(outer, "task").self_seconds_on_main, child(outer, "task").self_seconds);
  EXPECT_EQ(child(profile.root, "wait for workers").calls, 5U);
  EXPECT_NEAR(profile.root.seconds, 3 * profile.seconds, 1e-9);
  EXPECT_EQ(profile.counters.at("tasks"), 30);
  EXPECT_EQ(profiler.trace().spans.back().thread, 2U);
}

TEST(Profiler, SeesNothingOfOtherThreadsOrOfWhatCameBefore) {
  const Zone earlier(Activity::env, "earlier");
  Profiler profiler(1);
  std::thread([] {
    Profiler own(1);
    const Zone zone(Activity::env, "elsewhere");
    EXPECT_EQ(own.profile().root.children.size(), 1U);
  }).join();
  EXPECT_TRUE(profiler.profile().root.children.empty());
}

TEST(Profiler, AnExceptionClosesItsZones) {
  Profiler profiler(1);
  const auto fail = [] {
    const Zone zone(Activity::env, "failing");
    throw Error("no");
  };
  EXPECT_THROW(fail(), Error);
  { const Zone zone(Activity::env, "after"); }
  EXPECT_EQ(profiler.profile().root.children.size(), 2U);
}

TEST(Profiler, ATraceKeepsTheLatestSpans) {
  Profiler profiler(1, 4);
  for (int i = 0; i < 9; ++i) const Zone zone(Activity::env, "early");
  { const Zone zone(Activity::env, "last"); }
  const Trace trace = profiler.trace();
  ASSERT_EQ(trace.spans.size(), 4U);
  EXPECT_EQ(trace.dropped, 6U);
  EXPECT_STREQ(trace.spans.back().name, "last");
  EXPECT_LE(trace.spans[0].end, trace.spans[1].start);
}

}  // namespace
}  // namespace rollick
