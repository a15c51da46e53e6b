#include "core/work_limit.h"

#include <gtest/gtest.h>

#include <array>

#include "core/thread_pool.h"
#include "rollick/error.h"

namespace rollick {
namespace {

TEST(WorkLimit, EndsTheWorkOfEveryThreadOfAPool) {
  ThreadPool threads(3);
  const WorkLimit limit({.seconds = 0.01});
  std::atomic<int> stopped = 0;
  threads.for_each(3, [&](std::size_t, std::size_t) {
    try {
      while (true) stop_if_asked();
    } catch (const Error&) {
      ++stopped;
    }
  });
  EXPECT_EQ(stopped, 3);
}

TEST(WorkLimit, LetsTheWorkGoOnForItsGrace) {
  WorkLimit limit({.seconds = 0});
  while (!limit.is_exceeded()) std::this_thread::yield();
  limit.set_grace(1e6);
  EXPECT_NO_THROW(stop_if_asked());
}

TEST(WorkLimit, RefusesTheStepThatWouldPassAnOuterBound) {
  const std::array<std::uint8_t, 3> acting{1, 0, 1};
  const WorkLimit outer({.steps = 5});
  {
    const WorkLimit inner({.grace = 1e6});
    stop_before_step(acting);
    stop_before_step(acting);
    EXPECT_THROW(stop_before_step(acting), Error);
  }
  EXPECT_EQ(outer.steps(), 4);
  EXPECT_NO_THROW(stop_if_asked());
}

}  // namespace
}  // namespace rollick
