#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "rollick/error.h"
#include "support/errors.h"

#include "core/sharing_trial.h"

namespace rollick {
namespace {

TEST(SharingTrial, KeepsToTheFasterWayAndNoticesWhenThatChanges) {
  SharingTrial trial;
  const auto shared_of_5000 = [&trial](double shared_seconds, double alone_seconds) {
    int count = 0;
    for (int call = 0; call < 5000; ++call) {
      count += trial.shares() ? 1 : 0;
      trial.add(trial.shares() ? shared_seconds : alone_seconds);
    }
    return count;
  };
  EXPECT_LT(shared_of_5000(2e-4, 1e-4), 60);
  EXPECT_GT(shared_of_5000(1e-4, 2e-4), 4400);
  trial = {};
  EXPECT_EQ(shared_of_5000(2e-3, 1e-3), 5000);
}

TEST(ThreadPool, RunsEachTaskOnceWhetherTasksAreFewerOrMoreThanThreads) {
  for (const std::size_t threads : {1U, 2U, 5U}) {
    ThreadPool pool(threads);
    for (std::size_t round = 0; round < 40; ++round) {
      const std::size_t count = round * 7 % 13;
      std::vector<int> runs(count);
      pool.for_each(count, [&](std::size_t index, std::size_t thread) {
        ++runs[index];
        EXPECT_LT(thread, std::min(count, threads));
      });
      ASSERT_EQ(runs, std::vector(count, 1));
    }
  }
}

TEST(ThreadPool, EachThreadKeepsItsFirstIndexEvenAfterItSleeps) {
  ThreadPool pool(3);
  const auto runners = [&pool](bool worth_sharing) {
    std::vector<std::thread::id> ids(3);
    pool.for_each(ids.size(), worth_sharing, [&](std::size_t i, std::size_t) { ids[i] = std::this_thread::get_id(); });
    return ids;
  };
  const std::vector<std::thread::id> first = runners(true);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(runners(true), first);
  EXPECT_EQ(runners(false), std::vector(3, std::this_thread::get_id()));
}

TEST(ThreadPool, OthersFinishTheShareOfAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  for (const std::size_t held : {0U, 4U}) {
    std::atomic<int> done = 0;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    pool.for_each(8, [&](std::size_t index, std::size_t) {
      while (index == held && done < 7 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
      EXPECT_TRUE(index != held || done == 7);
      ++done;
    });
  }
}

TEST(ThreadPool, ThrowsTheErrorOfTheLowestIndexAndStaysUsable) {
  for (const std::size_t threads : {1U, 2U, 4U}) {
    ThreadPool pool(threads);
    for (const std::size_t lowest : {0U, 3U, 7U}) {
      const auto task = [lowest](std::size_t index, std::size_t) {
        if (index >= lowest) throw InputError(std::to_string(index));
      };
      EXPECT_EQ(message_of<InputError>([&] { pool.for_each(8, task); }), std::to_string(lowest));
      EXPECT_NO_THROW(pool.for_each(8, [](std::size_t, std::size_t) {}));
    }
  }
}

TEST(Range, PartsCoverItInOrderAndDifferByAtMostOne) {
  for (std::size_t count = 0; count < 20; ++count) {
    for (std::size_t parts = 1; parts < 8; ++parts) {
      std::size_t next = 5;
      for (std::size_t i = 0; i < parts; ++i) {
        const Range part = Range{5, count}.part(i, parts);
        ASSERT_EQ(part.first, next);
        ASSERT_LE(part.count - count / parts, 1);
        next = part.end();
      }
      ASSERT_EQ(next, 5 + count);
    }
  }
}

}  // namespace
}  // namespace rollick
