#include "core/text.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

namespace rollick {
namespace {

TEST(Text, NumbersTakeSuffixesAndSeparatorsAndNothingElse) {
  for (const auto& [text, value] :
       {std::pair{"0.5", 0.5}, {" -.5\r\n", -0.5}, {"+3e-4", 3e-4}, {"1_0.2_5", 10.25}, {"1.1k", 1100}, {"2G", 2e9}}) {
    EXPECT_EQ(parse_number(text), value) << text;
  }
  for (const char* text : {"",     "k",     "+",   "+-1",  "++1", "1m", "1MM", "1e3k",  "_1",  "1_",
                           "1__0", "1,000", "1 0", "0x10", "1e",  ".",  "-",   "1e999", "1-2", "1.2.3"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
}

TEST(Text, NumbersAreReadExactlyAndMayBeInfinite) {
  EXPECT_EQ(parse_number("0.30000000000000004"), 0.1 + 0.2);
  EXPECT_EQ(parse_number("1.7976931348623157E308"), std::numeric_limits<double>::max());
  EXPECT_EQ(parse_number("-Inf"), -std::numeric_limits<double>::infinity());
  EXPECT_TRUE(std::isnan(parse_number("nan").value_or(0)));
}

TEST(Text, CountsAreWholeAndExactOverTheirRange) {
  EXPECT_EQ(parse_count("9_223_372_036_854_775_807"), std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(parse_count("-9223372036854775808"), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(parse_count("4.35M"), 4'350'000);
  for (const char* text : {"9223372036854775808", "1e19", "1.5", "1.0001k", "nan", "inf"}) {
    EXPECT_EQ(parse_count(text), std::nullopt) << text;
  }
}

TEST(Text, AmountsTakeTheUnitThatTheyRoundTo) {
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(-123'456), "-123,456");
  EXPECT_EQ(with_commas(1'234'567), "1,234,567");
  EXPECT_EQ(abbreviated(0), "0");
  EXPECT_EQ(abbreviated(1'234'567), "1.23M");
  EXPECT_EQ(abbreviated(999'700), "1M");
  EXPECT_EQ(as_bytes(999), "999 B");
  EXPECT_EQ(as_bytes(1.5e9), "1.5 GB");
  EXPECT_EQ(as_duration(0.42), "0.42 s");
  EXPECT_EQ(as_duration(119.9), "1 min 59 s");
  EXPECT_EQ(as_duration(7320), "2 h 2 min");
}

TEST(Text, QuotedTextIsOneShortLineOfWholeLetters) {
  EXPECT_EQ(in_quotes("a\nb\x1b é"), "'a\\u000ab\\u001b é'");
  EXPECT_EQ(in_quotes(std::string(60, 'a')), "'" + std::string(60, 'a') + "'");
  EXPECT_EQ(in_quotes(std::string(59, 'a') + "éé"), "'" + std::string(59, 'a') + "...'");
}

TEST(Text, AShellWordIsQuotedOnlyWhenItMustBe) {
  EXPECT_EQ(posix_word("runs/ppo-1.a"), "runs/ppo-1.a");
  EXPECT_EQ(posix_word(""), "''");
  EXPECT_EQ(posix_word("hidden=[1,2]"), "'hidden=[1,2]'");
  EXPECT_EQ(posix_word("it's $x"), R"('it'\''s $x')");
}

TEST(Text, AWordForWindowsDoublesItsQuotesAndTheBackslashesBeforeThem) {
  EXPECT_EQ(windows_word(R"(C:\runs\ppo-1)"), R"(C:\runs\ppo-1)");
  EXPECT_EQ(windows_word(""), R"("")");
  EXPECT_EQ(windows_word(R"(my runs\)"), R"("my runs\\")");
  EXPECT_EQ(windows_word(R"(a\b\"&c)"), R"("a\b\\""&c")");
}

TEST(Text, AHintGivesTheNearestNameOrElseTheChoices) {
  std::vector<std::string> names{"cartpole", "pendulum", "ppo.envs", "eval.envs"};
  EXPECT_EQ(name_hint("CartPole-v1", names), "did you mean 'cartpole'?");
  EXPECT_EQ(name_hint("eval.env", names), "did you mean 'eval.envs'?");
  EXPECT_EQ(name_hint("zzzzzz", names, "see the list"), "expected one of cartpole, pendulum, ppo.envs, eval.envs");
  names.resize(13, "other");
  EXPECT_EQ(name_hint("zzzzzz", names, "see the list"), "see the list");
}

TEST(Text, ATableLinesUpByWhatATerminalShows) {
  // An e with two dots is one character or two, and each of these Japanese ones is twice as wide.
  EXPECT_EQ(aligned({{"Zo\xc3\xab", "1"}, {"Zoe\xcc\x88", "2"}, {"\xe6\x97\xa5\xe6\x9c\xac", "3"}, {"\a", "4"}}),
            "  Zo\xc3\xab     1\n  Zoe\xcc\x88     2\n  \xe6\x97\xa5\xe6\x9c\xac    3\n  \\u0007  4\n");
}

TEST(Text, NothingThatCommandsATerminalIsLeftInIt) {
  EXPECT_EQ(for_terminal("a\x1b[2J\r\n\t\xc2\x9b\xff"), "a\\u001b[2J\\u000d\n\t\\u009b\xff");
  EXPECT_EQ(posix_word("it's\x1b"), R"($'it\047s\033')");
}

}  // namespace
}  // namespace rollick
