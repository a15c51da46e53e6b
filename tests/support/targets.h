#pragma once

#include <gtest/gtest.h>

#include <string>

#include "kernels/targets.h"

namespace rollick {

/// Runs a test with the kernels held to one instruction set.
class OnEachTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { kernels::use_target(GetParam()); }
  void TearDown() override { kernels::use_target(kernels::available_targets().front()); }
};

inline std::string target_label(const testing::TestParamInfo<std::string>& target) {
  std::string label = target.param;
  std::erase(label, '-');
  return label;
}

}  // namespace rollick

/// Declares a suite whose every TEST_P runs once on each instruction set of this machine.
#define ROLLICK_SUITE_ON_EACH_TARGET(Suite)                                                       \
  using Suite = ::rollick::OnEachTarget; /* NOLINT(bugprone-macro-parentheses): it is a name. */  \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(::rollick::kernels::available_targets()), \
                           ::rollick::target_label)
