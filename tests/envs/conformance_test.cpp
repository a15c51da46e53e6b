#include "envs/conformance.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "envs/grid/grid.h"
#include "envs/registry.h"
#include "support/errors.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

/// Each check that found something, as "rule: detail".
std::string complaints(const EnvSource& env) {
  std::string all;
  for (const Check& check : check_conformance(env)) {
    if (check.verdict != Check::Verdict::passed && check.verdict != Check::Verdict::skipped)
      all += check.rule + ": " + check.detail + "\n";
  }
  return all;
}

class Conformance : public testing::TestWithParam<std::string> {};

TEST_P(Conformance, HoldsForEveryRegisteredEnv) {
  const EnvSource env = find_env(GetParam());
  const Grid* grid = env.grid();
  const bool no_chance = grid != nullptr && grid->rules().slip == 0 && grid->starts().size() == 1;
  const std::string said = complaints(env);
  if (GetParam() == "maze" || GetParam() == "mountain-car") {  // Random play does not reach their goals.
    EXPECT_TRUE(said.starts_with("random play meets rewards that differ: every reward was")) << said;
    EXPECT_EQ(std::ranges::count(said, '\n'), 1) << said;
    return;
  }
  EXPECT_EQ(said,
            no_chance
                ? "another seed gives other episodes: they were the same, which is right only if it has no chance\n"
                : "");
}

const std::vector<std::string> enrolled = [] {
  register_env("two-locks", TwoLocks{});
  register_env("aim", Aim{});
  std::vector<std::string> names = env_names();
  names.emplace_back("proof");
  return names;
}();

INSTANTIATE_TEST_SUITE_P(Envs, Conformance, testing::ValuesIn(enrolled), [](const auto& test) {
  std::string name = test.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

struct Faulty {
  enum class Flaw { overrun, bounds, own_chance, shared, endless };
  using State = float;

  Flaw flaw;
  std::shared_ptr<float> outside = std::make_shared<float>();

  EnvSpec spec() const {
    return {{Field::real("x", {0}, {1})}, ActionSpace::discrete(2), flaw == Flaw::endless ? 0 : 20};
  }

  State reset(Random& random) const {
    if (flaw == Flaw::shared) *outside = 0;
    return static_cast<float>(random.uniform());
  }

  Outcome step(State& /*state*/, int /*action*/, Random& /*random*/) const {
    return {flaw == Flaw::own_chance || flaw == Flaw::shared ? ++*outside : 0, false};
  }

  void observe(State x, std::span<float> observation) const {
    observation.data()[flaw == Flaw::overrun ? 1 : 0] = flaw == Flaw::bounds ? 2 * x : x;
  }
};

TEST(ConformanceSuite, NamesEachFlaw) {
  using Flaw = Faulty::Flaw;
  const auto about = [](Flaw flaw) { return complaints(source_of(Faulty{flaw})); };
  EXPECT_TRUE(mentions(about(Flaw::overrun), "observe wrote more than 1 numbers"));
  EXPECT_TRUE(mentions(about(Flaw::bounds), "outside 0 to 1"));
  EXPECT_TRUE(mentions(about(Flaw::own_chance), "the same seed gives the same episodes: they differ at step 1"));
  EXPECT_TRUE(mentions(about(Flaw::shared), "envs do not affect each other"));
  EXPECT_TRUE(mentions(about(Flaw::shared), "a saved env goes on exactly"));
  EXPECT_TRUE(mentions(about(Flaw::endless), "none ended"));
  EXPECT_TRUE(mentions(complaints(source_of(Counter{.bad_observation_at = 3})), "count is nan"));
  EXPECT_TRUE(mentions(complaints(source_of(TwoLocks{.jammed = true})), "legal"));
}

TEST(Seeds, SeedIndexAndPurposeEachChangeAnEnvsStart) {
  std::set<float> starts;
  for (const EnvBatch& batch : {EnvBatch{{0, 1}, 1}, {{0, 1}, 2}, {{1, 1}, 1}, {{0, 1}, 1, Purpose::test_envs}}) {
    const auto envs = find_env("cartpole").make(batch);
    EnvBuffers buffers(envs->info(), 1);
    envs->observe(buffers);
    starts.insert(buffers.observations[0][0]);
  }
  EXPECT_EQ(starts.size(), 4U);
}

}  // namespace
}  // namespace rollick
