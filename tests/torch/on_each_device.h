#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "nn/modules.h"
#include "support/targets.h"
#include "torch/mock_gpu.h"

namespace rollick {

/// Runs a test on one device, or skips it if that is not at hand.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  static bool is_mock() { return GetParam().starts_with("mock"); }

  void SetUp() override {
    if (is_mock()) return;
    const std::vector<std::string> names = available_devices();
    if (std::ranges::find(names, full_device_name(GetParam())) == names.end())
      GTEST_SKIP() << "this machine has no " << GetParam();
  }

  const Device& device(const ComputeOptions& options = {"fp32"}) {
    return is_mock() ? *mocks_.emplace_back(make_mock_gpu(options, GetParam() == "mock"))
                     : find_device(GetParam(), options);
  }

 private:
  std::vector<std::unique_ptr<Device>> mocks_;
};

}  // namespace rollick

#define ROLLICK_SUITE_ON_EACH_DEVICE(Suite)                                                              \
  using Suite = ::rollick::OnEachDevice; /* NOLINT(bugprone-macro-parentheses): it is a name. */         \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("torch-cpu", "mock", "mock-plain", "cuda", "mps"), \
                           ::rollick::target_label)
