#include "core/spaces.h"

#include <gtest/gtest.h>

#include <cmath>
#include <tuple>
#include <vector>

#include "rollick/error.h"
#include "support/errors.h"

namespace rollick {
namespace {

std::vector<Field> two_fields() {
  return {Field::real("angle", {0}, {1}), Field::real("joints", {0, 0, 0}, {1, 1, 1})};
}

TEST(Spaces, SizesAndNamesFollowTheFields) {
  EXPECT_EQ(observation_size(two_fields()), 4);
  EXPECT_EQ(element_name(two_fields(), 0), "angle");
  EXPECT_EQ(element_name(two_fields(), 3), "joints[2]");
  EXPECT_EQ(describe(two_fields()), "angle, joints[3]");
}

TEST(Spaces, EachKindOfActionHasItsSizesAndDescription) {
  const auto facts = [](const ActionSpace& actions) {
    return std::tuple(action_size(actions), choice_count(actions), policy_width(actions), describe(actions));
  };
  EXPECT_EQ(facts(ActionSpace::discrete(4)), std::tuple(1U, 4U, 4U, "discrete(4)"));
  EXPECT_EQ(facts(ActionSpace::multi_discrete({2, 3})), std::tuple(2U, 5U, 5U, "multi-discrete(2, 3)"));
  EXPECT_EQ(facts(ActionSpace::box({-1, 0}, {1, INFINITY})), std::tuple(2U, 0U, 2U, "box(-1..1, 0..inf)"));
}

TEST(Spaces, ASpecThatCannotBeTrainedOnIsRefusedWithItsOwnerAndRule) {
  const auto refusal = [](const EnvSpec& spec) { return message_of<InputError>([&] { check_spec(spec, "maze"); }); };
  const ActionSpace one = ActionSpace::discrete(1);
  EXPECT_NO_THROW(check_spec({two_fields(), one}, "maze"));
  EXPECT_NO_THROW(check_spec({two_fields(), ActionSpace::box({-INFINITY, 2}, {INFINITY, 2})}, "maze"));
  EXPECT_EQ(refusal({{}, one}), "maze: an observation needs at least one field");
  EXPECT_TRUE(mentions(refusal({{two_fields()[0], two_fields()[0]}, one}), "name of its own"));
  EXPECT_TRUE(mentions(refusal({two_fields(), one, -1}), "max_steps"));
  using Bounds = std::vector<float>;
  for (const auto& [low, high] : {std::pair{Bounds{}, Bounds{}}, {{1}, {0}}, {{0, 0}, {1}}, {{NAN}, {1}}}) {
    EXPECT_TRUE(mentions(refusal({{Field::real("x", low, high)}, one}), "field 'x'"));
    EXPECT_TRUE(mentions(refusal({two_fields(), ActionSpace::box(low, high)}), "box actions"));
  }
  for (const ActionSpace& actions : {ActionSpace::discrete(0), ActionSpace::discrete((1 << 24) + 1),
                                     ActionSpace::multi_discrete({}), ActionSpace::multi_discrete({2, -1})}) {
    EXPECT_TRUE(mentions(refusal({two_fields(), actions}), "from 1 to 16,777,216 choices"));
  }
}

}  // namespace
}  // namespace rollick
