#include "train/distributed/cluster.h"

#include <gtest/gtest.h>

namespace rollick {
namespace {

TEST(Cluster, EachRankOfAMachineTakesItsOwnGpu) {
  EXPECT_EQ(device_of_rank("cuda:0", 2, 4), "cuda:2");
  EXPECT_EQ(device_of_rank("cuda:0", 5, 4), "cuda:1");
  EXPECT_EQ(device_of_rank("cuda:0", 3, 1), "cuda:0");
  EXPECT_EQ(device_of_rank("cuda:1", 2, 4), "cuda:1");
  EXPECT_EQ(device_of_rank("torch-cpu", 2, 4), "torch-cpu");
}

}  // namespace
}  // namespace rollick
