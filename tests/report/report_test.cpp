#include <gtest/gtest.h>

#include <cmath>

#include "core/files.h"
#include "report/metrics_log.h"
#include "report/progress.h"

namespace rollick {
namespace {

TEST(MetricsLog, WritesAJsonObjectALineWithNullForWhatIsNotFinite) {
  const TemporaryFolder folder;
  MetricsLog(folder / "log", 0).add(10, 0.5, {{"a/b", 0.25}, {"c", NAN}});
  EXPECT_EQ(read_file(folder / "log", 1000), "{\"step\":10,\"seconds\":0.5,\"a/b\":0.25,\"c\":null}\n");
}

TEST(MetricsLog, DropsATornLineAndRowsPastTheCheckpoint) {
  const TemporaryFolder folder;
  const std::string kept = "{\"step\":10,\"seconds\":1}\n{\"step\":20,\"seconds\":2}\n";
  for (const std::string& rest : {std::string("{\"step\":3"), std::string("{\"step\":30,\"seconds\":3}\n{\"st"),
                                  std::string(9, '\0'), std::string()}) {
    write_file_atomically(folder / "log", kept + rest);
    MetricsLog(folder / "log", 20).add(25, 4, {});
    EXPECT_EQ(read_file(folder / "log", 1000), kept + "{\"step\":25,\"seconds\":4}\n");
  }
}

TEST(Progress, ShowsStepsRateReturnAndTimeLeft) {
  EXPECT_EQ(describe(Status{12'300, 1'000'000, 250'000, -181.24, 200}),
            "12.3k of 1M steps | 250k steps/s | return -181.2 | 3 min 20 s left");
  EXPECT_EQ(describe(Status{.steps = 5}), "5 steps | 0 steps/s | return -");
}

}  // namespace
}  // namespace rollick
