#include "domains/rocket_league/rules/field.h"
#include "domains/rocket_league/rules/parts.h"

namespace rollick::rocket_league {
namespace {

/// A demolished car earns none of these.
template <typename OfCar>
RewardTerm while_driving(const OfCar& of_car) {
  return [of_car](const State& /*before*/, const State& now, std::size_t car) {
    return now.cars[car].respawn_seconds > 0 ? 0.0F : of_car(now.cars[car], now.ball);
  };
}

float goal(const State& /*before*/, const State& now, std::size_t car) {
  return now.scorer < 0 ? 0.0F : (now.scorer == now.cars[car].team ? 1.0F : -1.0F);
}

float ball_to_goal(const State& /*before*/, const State& now, std::size_t car) {
  return now.ball.velocity.dot((target_of(now.cars[car].team) - now.ball.position).direction()) / ball_top_speed;
}

}  // namespace

Named<RewardTerm> built_in_rewards() {
  return {{"goal", goal},
          {"touch", while_driving([](const Car& car, const Motion&) { return car.touched ? 1.0F : 0.0F; })},
          {"speed_to_ball", while_driving([](const Car& car, const Motion& ball) {
             return car.velocity.dot((ball.position - car.position).direction()) / top_speed;
           })},
          {"ball_to_goal", ball_to_goal},
          {"facing", while_driving([](const Car& car, const Motion& ball) {
             return car.forward.dot((ball.position - car.position).direction());
           })},
          {"boost", while_driving([](const Car& car, const Motion&) { return std::sqrt(car.boost / 100); })},
          {"air", while_driving([](const Car& car, const Motion&) { return car.on_ground ? 0.0F : 1.0F; })}};
}

}  // namespace rollick::rocket_league
