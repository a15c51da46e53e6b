#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>

namespace rollick {

/// The message of the `Exception` that `call` throws. If it throws none, the test fails.
template <typename Exception, typename F>
std::string message_of(F&& call) {
  try {
    static_cast<void>(std::forward<F>(call)());
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "expected an exception, but none was thrown";
  return {};
}

/// For EXPECT_TRUE, which then shows both texts on failure.
inline testing::AssertionResult mentions(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" does not mention \"" << part << '"';
}

}  // namespace rollick
