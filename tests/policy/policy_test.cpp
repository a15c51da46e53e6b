#include "policy/policy.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/os/files.h"
#include "nn/actor_critic.h"
#include "support/errors.h"

namespace rollick {
namespace {

Policy small_policy(const ActionSpace& actions = ActionSpace::discrete(2)) {
  const EnvSpec spaces{{Field::real("angle", {-0.1F}, {0.1F}), Field::real("vitesse é", {0, -INFINITY}, {INFINITY, 3})},
                       actions};
  const NetworkSpec network = actor_critic({.hidden = {4}, .layer_norm = true, .residual_blocks = 1}, spaces);
  return {network, initial_parameters(network, 1), {},           spaces, {}, "ppo",
          "toy",   "[env]\nname = \"a\"\n",        5'000'000'000};
}

class PolicyFile : public testing::Test {
 protected:
  Policy read(std::string_view bytes) const {
    write_file_atomically(path_, bytes);
    return read_policy(path_);
  }

  /// Why the file is refused. The message must be one line that names the file.
  std::string refusal(std::string_view bytes) const {
    std::string message = message_of<InputError>([&] { read(bytes); });
    EXPECT_TRUE(mentions(message, path_.string()));
    EXPECT_EQ(message.find('\n'), std::string::npos);
    return message;
  }

  static Archive archive_of(const Policy& policy) { return Archive::parse(serialize(policy), policy_format, "test"); }

  /// A file with a sound checksum, whose description has `to` in place of the first `from`.
  static std::string edited(std::string_view from, std::string_view to) {
    Archive archive = archive_of(small_policy());
    std::string description = archive.text("policy");
    archive.put_text("policy", description.replace(description.find(from), from.size(), to));
    return archive.serialize(policy_format);
  }

 private:
  TemporaryFolder folder_;
  Path path_ = folder_ / "my policy é.safetensors";
};

TEST_F(PolicyFile, KeepsEverythingForEachKindOfAction) {
  for (const ActionSpace& actions : {ActionSpace::discrete(2), ActionSpace::multi_discrete({2, 3}),
                                     ActionSpace::box({-0.3F, -INFINITY}, {1e30F, INFINITY})}) {
    const Policy saved = small_policy(actions);
    const Policy loaded = read(serialize(saved));
    EXPECT_TRUE(loaded.network.same_graph(saved.network));
    for (const Output& output : saved.network.outputs) EXPECT_EQ(loaded.network.output(output.name), output.layer);
    EXPECT_EQ(loaded.parameters, saved.parameters);
    EXPECT_TRUE(loaded.spaces.observation == saved.spaces.observation);
    EXPECT_TRUE(loaded.spaces.actions == actions);
    EXPECT_FALSE(loaded.normalizer.enabled());
    EXPECT_EQ(std::tie(loaded.algorithm, loaded.env, loaded.options, loaded.steps),
              std::tie(saved.algorithm, saved.env, saved.options, saved.steps));
    EXPECT_EQ(serialize(loaded), serialize(saved));
  }
}

TEST_F(PolicyFile, KeepsTheNormalizerExactly) {
  Policy saved = small_policy();
  saved.normalizer = Normalizer({{}, {3, 1, 0}, {1e12, 1.0 / 3, 0.1}}, 5);
  const Normalizer loaded = read(serialize(saved)).normalizer;
  ASSERT_EQ(loaded.moments().size(), 3);
  const auto [count, mean, squares] = loaded.moments()[2];
  EXPECT_EQ((std::vector{count, mean, squares}), (std::vector{1e12, 1.0 / 3, 0.1}));
  EXPECT_EQ(loaded.clip(), 5);
}

TEST_F(PolicyFile, ATruncatedOrCorruptFileIsRefused) {
  std::string bytes = serialize(small_policy());
  for (const std::size_t size : {std::size_t{0}, std::size_t{8}, bytes.size() / 2, bytes.size() - 1}) {
    EXPECT_TRUE(mentions(refusal(bytes.substr(0, size)), "damaged"));
  }
  bytes.back() ^= 1;
  EXPECT_TRUE(mentions(refusal(bytes), "checksum"));
}

TEST_F(PolicyFile, ANewerVersionOrAnotherKindOfFileSaysSo) {
  const Archive archive = archive_of(small_policy());
  EXPECT_TRUE(mentions(refusal(archive.serialize({policy_format.name, policy_format.version + 1})), "upgrade"));
  EXPECT_TRUE(mentions(refusal(archive.serialize({"rollick-checkpoint", 1})), "'rollick-checkpoint'"));
}

TEST_F(PolicyFile, ADescriptionThatContradictsItselfIsRefused) {
  EXPECT_TRUE(mentions(refusal(edited(R"("choices":[2])", R"("choices":[3])")), "does not fit its spaces"));
  EXPECT_TRUE(mentions(refusal(edited(R"("choices":[2])", R"("choices":[-2])")), "choices"));
  EXPECT_TRUE(mentions(refusal(edited(R"("width":3)", R"("width":4)")), "does not fit its spaces"));
  EXPECT_TRUE(mentions(refusal(edited(R"("width":1,)", R"("width":16000000,)")), "wrong size"));
  EXPECT_TRUE(mentions(refusal(edited(R"("width":4)", R"("width":-4)")), "out of range"));
  EXPECT_TRUE(mentions(refusal(edited(R"("inputs":[0])", R"("inputs":[99])")), "does not come before"));
  EXPECT_TRUE(mentions(refusal(edited(R"("tanh")", R"("swirl")")), "'swirl'"));
  EXPECT_TRUE(mentions(refusal(edited(R"("actor.0")", R"("other")")), "'other.weight'"));
  EXPECT_TRUE(mentions(refusal(edited(R"("policy":)", R"("logits":)")), "no output 'policy'"));
  EXPECT_TRUE(mentions(refusal(edited(R"("steps")", R"("stops")")), "steps"));
  EXPECT_TRUE(mentions(refusal(edited("{", "[")), "damaged"));
}

TEST_F(PolicyFile, ANormalizerThatCannotBeUsedIsRefused) {
  Policy policy = small_policy();
  for (const Normalizer& normalizer : {Normalizer(std::vector<Moments>(2)), Normalizer(std::vector<Moments>(3), -1),
                                       Normalizer({{}, {}, {5, 0, -1}}), Normalizer({{}, {}, {5, NAN, 1}})}) {
    policy.normalizer = normalizer;
    EXPECT_TRUE(mentions(refusal(serialize(policy)), "normalizer"));
  }
}

TEST_F(PolicyFile, AParameterThatIsNotFiniteIsRefused) {
  Policy policy = small_policy();
  policy.parameters.back() = NAN;
  EXPECT_TRUE(mentions(refusal(serialize(policy)), "'value.bias'"));
}

TEST(Policy, FitsOnlyAnEnvWithItsFieldsAndActions) {
  const Policy policy = small_policy();
  EnvSpec env = policy.spaces;
  const auto check = [&] { policy.check_fits(env, "", "maze", "old.safetensors"); };
  env.observation[0].high = {5};
  env.max_steps = 7;
  EXPECT_NO_THROW(check());
  env.actions = ActionSpace::discrete(3);
  EXPECT_EQ(message_of<InputError>(check), "old.safetensors acts in discrete(2), but maze takes discrete(3)");
  env.observation.pop_back();
  EXPECT_EQ(message_of<InputError>(check), "old.safetensors observes (angle, vitesse é[2]), but maze gives (angle)");
}

}  // namespace
}  // namespace rollick
