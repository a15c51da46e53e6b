#include <gtest/gtest.h>

#include <cmath>

#include "core/os/files.h"
#include "report/curves.h"
#include "report/metrics_log.h"
#include "report/progress.h"
#include "report/tensorboard.h"

namespace rollick {
namespace {

TEST(MetricsLog, WritesAJsonObjectALineWithNullForWhatIsNotFinite) {
  const TemporaryFolder folder;
  MetricsLog(folder / "log", 0).add(10, 0.5, {{"a/b", 0.25}, {"c", NAN}});
  EXPECT_EQ(read_file(folder / "log", 1000), "{\"step\":10,\"seconds\":0.5,\"a/b\":0.25,\"c\":null}\n");
}

TEST(MetricsLog, DropsATornLineAndRowsPastTheCheckpoint) {
  const TemporaryFolder folder;
  const std::string kept = "{\"step\":10,\"seconds\":1}\na note\n{\"seconds\": 2, \"step\": 20}\n";
  for (const std::string& rest : {std::string("{\"step\":3"), std::string("{\"step\":30,\"seconds\":3}\n{\"st"),
                                  std::string(9, '\0'), std::string()}) {
    write_file_atomically(folder / "log", kept + rest);
    MetricsLog(folder / "log", 20).add(25, 4, {});
    EXPECT_EQ(read_file(folder / "log", 1000), kept + "{\"step\":25,\"seconds\":4}\n");
  }
}

TEST(TensorBoard, TheChecksumHasItsPublishedCheckValue) { EXPECT_EQ(crc32c("123456789"), 0xe3069283U); }

TEST(Curve, StaysBoundedAndOnALineAtAnyLength) {
  Curve curve(10);
  for (int added = 1; added <= 300; ++added) {
    curve.add({1.0 * added, 2.0 * added, 3.0 * added});
    const std::vector<CurvePoint> points = curve.points();
    ASSERT_LE(points.size(), 10U);
    ASSERT_GE(std::ssize(points), std::min(added, 6));
    ASSERT_EQ(points.back().step, added);
    for (std::size_t i = 0; i < points.size(); ++i) {
      ASSERT_EQ(points[i].value, 3 * points[i].step);
      ASSERT_TRUE(i == 0 || points[i].seconds > points[i - 1].seconds);
    }
  }
}

TEST(Progress, ShowsStepsRateReturnAndTimeLeft) {
  EXPECT_EQ(describe(Status{12'300, 1'000'000, 250'000, -181.24, 200}),
            "12.3k of 1M steps | 250k steps/s | return -181.2 | 3 min 20 s left");
  EXPECT_EQ(describe(Status{.steps = 5}), "5 steps | 0 steps/s | return -");
}

}  // namespace
}  // namespace rollick
