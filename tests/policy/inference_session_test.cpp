#include "policy/inference_session.h"

#include <gtest/gtest.h>

#include "nn/actor_critic.h"
#include "support/errors.h"

namespace rollick {
namespace {

/// Its one action is ten times its one observation.
Policy tenfold_policy() {
  const EnvSpec spaces{{Field::real("x", {-INFINITY}, {INFINITY})}, ActionSpace::box({-INFINITY}, {INFINITY})};
  Policy policy{.network = actor_critic({.hidden = {}}, spaces), .spaces = spaces};
  policy.parameters.resize(policy.network.parameter_count());
  policy.parameters[0] = 10;
  return policy;
}

TEST(InferenceSession, ARowThatOverflowedOrWasRefusedLeavesNoTraceInLaterCalls) {
  const Policy policy = tenfold_policy();
  const Signature signature(policy, "the policy");
  InferenceSession session(signature, policy.inference(Actor::outputs_for(policy.spaces.actions)), 4);
  for (const float bad : {3e38F, NAN}) {
    for (const std::optional<std::uint64_t> seed : {std::optional<std::uint64_t>(), {1}}) {
      std::array<float, 4> observations{1, 2, 3, bad};
      std::array<float, 4> actions{};
      const auto act = [&](std::size_t rows) {
        session.act({observations.data(), rows, 1, 1}, {}, seed, {actions.data(), rows, 1, 1});
      };
      EXPECT_THROW(act(4), Error);
      act(2);
      EXPECT_NEAR(actions[0], 10, seed ? 5 : 0);
      EXPECT_NEAR(actions[1], 20, seed ? 5 : 0);
    }
  }
}

TEST(InferenceSession, TakesMoreRowsThanOnePassHoldsAndNamesABadOne) {
  const Policy policy = tenfold_policy();
  const Signature signature(policy, "the policy");
  InferenceSession session(signature, policy.inference(Actor::outputs_for(policy.spaces.actions)), 2);
  std::array<float, 5> observations{1, 2, 3, 4, 5};
  std::array<float, 5> actions{};
  const auto act = [&] { session.act({observations.data(), 5, 1, 1}, {}, {}, {actions.data(), 5, 1, 1}); };
  act();
  EXPECT_EQ(actions, (std::array<float, 5>{10, 20, 30, 40, 50}));
  observations[3] = NAN;
  EXPECT_TRUE(mentions(message_of<InputError>(act), "x is nan, in row 3"));
}

}  // namespace
}  // namespace rollick
