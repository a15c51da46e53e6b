#include "train/placement/timings.h"

#include <gtest/gtest.h>

#include "report/progress.h"
#include "report/run_profile.h"
#include "support/errors.h"

namespace rollick {
namespace {

TEST(Timings, TheFastestIsFoundBetweenAndBeyondTheBatchesMeasured) {
  const Timings timings{{{"cpu", {1, 2, 4, 8}}, {"cuda:0", {5, 5, 5, 5, 5, 40}}}};
  EXPECT_DOUBLE_EQ(timings.curves[0].at(6), 6);
  EXPECT_DOUBLE_EQ(timings.curves[0].at(100), 100);
  EXPECT_EQ(timings.fastest(5), "cpu");
  EXPECT_EQ(timings.fastest(6), "cuda:0");
  std::string found;
  for (const Timings::Crossover& each : timings.crossovers())
    found += each.device + " " + std::to_string(each.batch) + ";";
  EXPECT_EQ(found, "cpu 1;cuda:0 8;cpu 32;");
  EXPECT_EQ(Timings().fastest(1), "cpu");
  EXPECT_EQ((Timings{{{"cpu", {1, 2, 40, 8, 16}}, {"cuda:0", {30, 30, 30, 30, 30}}}}).fastest(4), "cpu");
}

TEST(Gpu, ShowsInTheProgressLineAndTheProfile) {
  const DeviceUse use{2e9, 3e9, 0.87};
  EXPECT_TRUE(mentions(describe(Status{.gpu = use}), "GPU 2 GB at 87%"));
  const RunProfile run{
      .profile = {.seconds = 4, .counters = {{uploaded_bytes, 5e6}}, .device_seconds = {1, 2, 0.5, 0.25}},
      .gpu = use,
      .gpu_name = "cuda:0"};
  EXPECT_TRUE(mentions(profile_table(run, 200), "On cuda:0: peak memory 3 GB; utilisation 87%"));
  EXPECT_TRUE(mentions(profile_table(run, 200), "5 MB up in 0.50 s"));
  EXPECT_TRUE(mentions(profile_json(run), R"("learning": 2.0)"));
}

}  // namespace
}  // namespace rollick
