#include <algorithm>
#include <numbers>

#include "domains/rocket_league/rules/field.h"
#include "domains/rocket_league/rules/parts.h"

namespace rollick::rocket_league {
namespace {

float drawn(Random& random, double low, double high) { return static_cast<float>(random.uniform(low, high)); }

Vector any_heading(Random& random) {
  const float angle = drawn(random, 0, 2 * std::numbers::pi);
  return {std::cos(angle), std::sin(angle), 0};
}

/// Clear of the walls and the corners.
Vector any_place(Random& random, float height) {
  while (true) {
    const Vector place{drawn(random, -3600, 3600), drawn(random, -4600, 4600), height};
    if (std::abs(place.x) + std::abs(place.y) < 7200) return place;
  }
}

void scatter(State& state, Random& random) {
  const float height = random.below(2) == 0 ? ball_rest_height : drawn(random, 100, 1200);
  state.ball.position = any_place(random, height);
  state.ball.velocity = any_heading(random);
  state.ball.velocity = state.ball.velocity * drawn(random, 1, 1200);
  for (auto car = state.cars.begin(); car != state.cars.end(); ++car) {
    const auto is_near = [&car](const Motion& other) { return (other.position - car->position).length() < 400; };
    do {
      car->position = any_place(random, car_rest_height);
    } while (is_near(state.ball) || std::any_of(state.cars.begin(), car, is_near));
    car->forward = any_heading(random);
    car->velocity = car->forward * drawn(random, 0, 1000);
    car->boost = drawn(random, 0, 100);
  }
}

}  // namespace

void kick_off(State& state, Random& random) {
  constexpr float slant = std::numbers::sqrt2_v<float> / 2;
  std::array<std::pair<Vector, Vector>, 5> places{{{{-2048, -2560}, {slant, slant}},
                                                   {{2048, -2560}, {-slant, slant}},
                                                   {{-256, -3840}, {0, 1}},
                                                   {{256, -3840}, {0, 1}},
                                                   {{0, -4608}, {0, 1}}}};
  state.ball = {.position = {0, 0, ball_rest_height}};
  state.pads = {};
  state.scorer = -1;
  const std::size_t each = state.cars.size() / 2;
  for (std::size_t i = 0; i < each; ++i) {
    std::swap(places[i], places[i + static_cast<std::size_t>(random.below(static_cast<int>(places.size() - i)))]);
    for (const int team : {0, 1}) {
      Car& car = state.cars[team == 0 ? i : each + i] = {};
      car.position = places[i].first * (team == 0 ? 1.0F : -1.0F);
      car.position.z = car_rest_height;
      car.forward = places[i].second * (team == 0 ? 1.0F : -1.0F);
      car.team = team;
      car.boost = 100.0F / 3;
    }
  }
}

Named<Start> built_in_starts() {
  return {{"kickoff", [](State& /*state*/, Random& /*random*/) {}},
          {"random", scatter},
          {"mixed", [](State& state, Random& random) {
             if (random.below(2) == 0) scatter(state, random);
           }}};
}

}  // namespace rollick::rocket_league
