#include "core/options.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/os/files.h"
#include "core/text.h"
#include "rollick/error.h"
#include "support/errors.h"

namespace rollick {
namespace {

/// An option of each type.
struct Declared {
  Declared() {
    options.add("ppo.envs", envs, {1, 1e6}, "");
    options.add("run.seed", seed, {}, "");
    options.add("run.steps", steps, {1}, "");
    options.add("ppo.gamma", gamma, {0, 1}, "");
    options.add("run.until_return", until_return, {}, "");
    options.add("ppo.learning_rate", learning_rate, {0, 10}, "");
    options.add("network.hidden", hidden, {1, 1000}, "");
    options.add("network.shared", shared, "");
    options.add("network.activation", activation, {"tanh", "relu"}, "");
    options.add("env.map.file", file, "");
  }

  void assign(std::string_view text) { options.set(parse_assignment(text), Origin::user); }
  void load(std::string_view toml) {
    for (const Setting& setting : parse_toml(toml, "my.toml")) options.set(setting, Origin::preset);
  }
  std::string toml() const {
    return options.to_toml([](const std::string&) { return true; });
  }
  auto values() const {
    return std::tie(envs, seed, steps, gamma, until_return, learning_rate.points, hidden, shared, activation, file);
  }

  std::size_t envs = 8;
  std::int64_t seed = 0;
  std::optional<std::int64_t> steps;
  double gamma = 0.99;
  std::optional<double> until_return;
  Schedule learning_rate{{1e-3}};
  std::vector<std::size_t> hidden{64, 64};
  bool shared = false;
  std::string activation = "tanh";
  std::string file;
  Options options;
};

std::string toml_refusal(std::string_view assignment) {
  return message_of<InputError>([&] { Declared().assign(assignment); });
}

std::string refusal_of_file(std::string_view toml) {
  return message_of<InputError>([&] { Declared().load(toml); });
}

TEST(Options, CountsAreReadAsPeopleWriteThem) {
  for (const std::string count : {"1000000", "1e6", "1_000_000", "1M", "1000k", "+1.0e6", " '1M' "}) {
    Declared declared;
    declared.assign("run.steps=" + count);
    EXPECT_EQ(declared.steps, 1'000'000) << count;
  }
  for (const std::string count : {"1e6", "1_000_000", "\"1M\""}) {
    Declared declared;
    declared.load("run.steps = " + count);
    EXPECT_EQ(declared.steps, 1'000'000) << count;
  }
}

TEST(Options, ListsTakeSpacesATrailingCommaOneBareItemOrNone) {
  using Widths = std::vector<std::size_t>;
  for (const auto& [text, widths] :
       {std::pair{"[3,4]", Widths{3, 4}}, {" [ 3 , 4, ] ", {3, 4}}, {"5", {5}}, {"[]", {}}}) {
    Declared declared;
    declared.assign(std::string("network.hidden =") + text);
    EXPECT_EQ(declared.hidden, widths) << text;
  }
}

TEST(Options, ABadValueIsRefusedWithWhatWasExpected) {
  EXPECT_EQ(toml_refusal("ppo.envs=0"), "ppo.envs takes a whole number from 1 to 1,000,000, but got '0'");
  EXPECT_EQ(toml_refusal("run.steps=1.5"), "run.steps takes a whole number of at least 1, but got '1.5'");
  EXPECT_EQ(toml_refusal("network.activation=gelu"), "network.activation takes tanh or relu, but got 'gelu'");
  for (const std::string assignment :
       {"ppo.envs=", "ppo.envs=-1", "ppo.envs=8x", "ppo.envs=[8]", "ppo.envs=[]", "run.steps=1e30", "ppo.gamma=1.01",
        "run.seed=9223372036854775808", "run.seed=-9223372036854775809", "network.hidden=[3,,4]", "network.hidden=[3",
        "network.hidden=[0]", "network.shared=1", "network.shared=[]", "ppo.learning_rate=[]", "env.map.file=[a]"}) {
    EXPECT_TRUE(mentions(toml_refusal(assignment), assignment.substr(0, assignment.find('=')) + " takes"));
  }
  EXPECT_TRUE(
      mentions(toml_refusal("network.hidden=[" + joined(std::vector<std::string>(65, "1"), ",") + "]"), "at most 64"));
  for (const char* text : {"ppo.envs", "=8", ""}) EXPECT_TRUE(mentions(toml_refusal(text), "key=value"));
}

TEST(Options, NoneTakesANaNOrAnInfinity) {
  for (const std::string value : {"nan", "inf", "-inf", "+inf"}) {
    for (const std::string name : {"run.until_return", "run.seed", "ppo.learning_rate"}) {
      const std::string setting = (name + "=").append(value);
      EXPECT_TRUE(mentions(toml_refusal(setting), name + " takes"));
      EXPECT_TRUE(mentions(refusal_of_file(setting), "my.toml:1: " + name + " takes"));
    }
  }
  EXPECT_TRUE(mentions(toml_refusal("run.until_return=1e999"), "takes a number"));
}

TEST(Options, AnUnknownNameGetsTheNearestOneAndItsLine) {
  EXPECT_EQ(toml_refusal("ppo.gama=0.9"), "unknown option 'ppo.gama'; did you mean 'ppo.gamma'?");
  EXPECT_TRUE(mentions(toml_refusal("learning-rate=1"), "'ppo.learning_rate'"));
  EXPECT_EQ(refusal_of_file("[ppo]\r\n\r\nenvs = 2\r\nhidden = [3]"),
            "my.toml:4: unknown option 'ppo.hidden'; did you mean 'network.hidden'?");
}

TEST(Options, RememberWhoSetThemAndWhichSchedulesMove) {
  Declared declared;
  declared.load("ppo.envs = 2\nppo.gamma = 1");
  EXPECT_TRUE(declared.options.moving_schedules().empty());
  declared.assign("ppo.envs=3");
  declared.assign("ppo.learning_rate=[3e-4, 0]");
  EXPECT_TRUE(declared.options.set_by_user("ppo.envs"));
  EXPECT_EQ(declared.options.named("ppo.gamma").origin, Origin::preset);
  EXPECT_EQ(declared.options.named("run.seed").origin, Origin::built_in);
  EXPECT_EQ(declared.options.moving_schedules(), std::vector<std::string>{"ppo.learning_rate"});
}

TEST(Options, TheirTomlGivesBackEveryValueExactly) {
  Declared written;
  for (const double value : {0.1 + 0.2, -1e22, 1e15, 2.3e-308, 3.0}) {
    written.seed = std::numeric_limits<std::int64_t>::max();
    written.steps = 9'007'199'254'740'993;
    written.gamma = 1;
    written.until_return = value;
    written.learning_rate.points = {1.0 / 3, 1e-7, 0};
    written.hidden.clear();
    written.shared = true;
    written.file = " C:\\a \"b\"\n\t\x7f# é=[1] ";
    Declared read;
    read.load(written.toml());
    EXPECT_TRUE(read.values() == written.values()) << written.toml() << "came back as" << read.toml();
  }
}

TEST(Options, TheirTomlLeavesOutWhatIsUnsetOrUnwanted) {
  const auto wanted = [](const std::string& name) { return !name.starts_with("network."); };
  EXPECT_EQ(Declared().options.to_toml(wanted),
            "\n[ppo]\nenvs = 8\ngamma = 0.99\nlearning_rate = 0.001\n\n[run]\nseed = 0\n");
}

TEST(Options, AFlagsCountIsCheckedUnderItsOwnName) {
  EXPECT_EQ(read_count("--episodes", "2k", {1}), 2000);
  EXPECT_TRUE(mentions(message_of<InputError>([] { read_count("--episodes", "0", {1}); }), "--episodes takes"));
}

TEST(Settings, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const TemporaryFolder folder;
  const Path path = folder / "mes réglages.toml";
  for (const char* text : {"[ppo]\nenvs = 4\n[network]\nhidden = [1, 2]\n",
                           "\xef\xbb\xbf[ppo]\r\nenvs = 4\r\n[network]\r\nhidden = [1,\r\n2]",
                           "\n\n  [ ppo ]  # é\n\tenvs=4  \n\n[network]\nhidden = [1, 2,] # last",
                           "\xef\xbb\xbfppo = {envs = 4}\nnetwork.hidden = [1, 2]"}) {
    write_file_atomically(path, text);
    std::vector<std::string> read;
    for (const Setting& setting : read_toml(path)) read.push_back(setting.name + "=" + joined(setting.items, ","));
    EXPECT_EQ(read, (std::vector<std::string>{"ppo.envs=4", "network.hidden=1,2"})) << text;
  }
  for (const char* text : {"", "\xef\xbb\xbf", "\r\n", "# nothing"}) EXPECT_TRUE(parse_toml(text, "").empty());
}

TEST(Settings, BadTomlIsRefusedWithItsPlace) {
  for (const char* second_line : {"envs = ", "envs = 1M", "[ppo", "[", "[!]", "[[", "a = 2", "b = \"\xff\"", "b = [}",
                                  "b = {!}", "b = 1979-05-27"}) {
    EXPECT_TRUE(mentions(refusal_of_file(std::string("a = 1\n") + second_line), "my.toml:2")) << second_line;
  }
  EXPECT_TRUE(mentions(refusal_of_file("\xff\xfe["), "UTF-16"));
}

TEST(Settings, NestingTooDeepForTheStackIsRefused) {
  EXPECT_TRUE(mentions(refusal_of_file("a = " + std::string(100'000, '[')), "my.toml:1"));
  EXPECT_TRUE(
      mentions(refusal_of_file(joined(std::vector<std::string>(100'000, "a"), ".") + " = 1"), "more than 64 deep"));
}

TEST(Settings, ADamagedFileIsReadOrRefusedInOneLine) {
  const std::string whole = Declared().toml();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (const char letter : std::string_view("\0\n\r \"'#,-.:=[\\]_{}1T\xc3", 21)) {
      std::string damaged = whole;
      damaged[at] = letter;
      try {
        Declared().load(damaged);
      } catch (const InputError& error) {
        ASSERT_TRUE(mentions(error.what(), "my.toml:"));
        ASSERT_EQ(on_one_line(error.what()), error.what());
      }
    }
  }
}

TEST(Schedule, MovesInStraightLinesThroughItsPointsThenStays) {
  const Schedule schedule{{0, 4, 2}};
  for (const auto& [progress, value] : {std::pair{0.0, 0.0}, {0.25, 2}, {0.5, 4}, {0.75, 3}, {1, 2}, {7, 2}}) {
    EXPECT_EQ(schedule.at(progress), value);
  }
  EXPECT_EQ(Schedule{{3}}.at(0.5), 3);
}

TEST(Nesting, TablesListsAndKeysShareOneLimit) {
  const auto repeated = [](const std::string& part, std::size_t count) { return joined(std::vector(count, part), ""); };
  const auto of_depth = [&](std::size_t depth) {
    return std::vector<std::string>{"a" + repeated(".a", depth - 1) + " = 1.5",
                                    "[a" + repeated(".a", depth - 2) + "]\nb = 1",
                                    "a = " + repeated("[\n", depth - 1) + repeated("]", depth - 1),
                                    "a = " + repeated("{b = ", depth - 1) + "1" + repeated("}", depth - 1),
                                    "a = [{b" + repeated(".'b'", depth - 3) + " = 1}]",
                                    "s = \"\"\"a\"\"\"\"\na" + repeated(".a", depth - 1) + " = 1"};
  };
  for (const std::string& text : of_depth(64)) EXPECT_NO_THROW(parse_toml(text, "file")) << text;
  for (const std::string& text : of_depth(65)) EXPECT_THROW(parse_toml(text, "file"), InputError) << text;
}

TEST(Nesting, CountsNothingInStringsCommentsOrNumbers) {
  const std::string brackets(100, '[');
  const std::string numbers = joined(std::vector<std::string>(2000, "0.5"), ", ");
  const std::string text =
      "# " + brackets + "\na = '" + brackets + "'\nb = \"\\\"" + brackets + "\"\nc = [" + numbers + "]";
  EXPECT_EQ(parse_toml(text, "file").size(), 3U);
}

}  // namespace
}  // namespace rollick
