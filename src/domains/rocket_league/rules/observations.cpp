// The built-in observations. docs/rocket-league.md gives their layouts.

#include <algorithm>
#include <numbers>

#include "domains/rocket_league/rules/field.h"
#include "domains/rocket_league/rules/parts.h"

namespace rollick::rocket_league {
namespace {

constexpr std::size_t car_numbers = 20;
constexpr std::size_t own_numbers = 43;
constexpr std::size_t entity_numbers = 32;

enum EntityKind : std::size_t { own_car, ally, opponent, the_ball, a_goal, entity_kinds };

/// Writes numbers in turn, with the field turned about for orange, so that both teams attack towards +y.
class ObservationWriter {
 public:
  ObservationWriter(const State& state, std::size_t car, float* out)
      : state_(state), own_(state.cars[car]), out_(out) {}

  void skip(std::size_t count) { out_ += count; }
  void number(float value) { *out_++ = value; }
  void flag(bool value) { number(value ? 1 : 0); }

  void vector(const Vector& value, float unit = 1) {
    const float side = own_.team == 0 ? 1 : -1;
    for (const float part : {side * value.x, side * value.y, value.z}) number(part / unit);
  }

  void movement(const Motion& motion) {
    vector(motion.velocity, top_speed);
    vector(motion.spin, std::numbers::pi_v<float>);
  }

  void car(const Car& car) {
    vector(car.position, top_speed);
    vector(car.forward);
    vector(car.up);
    movement(car);
    number(car.boost / 100);
    number(car.respawn_seconds);
    for (const bool each : {car.on_ground, car.boosting, car.supersonic}) flag(each);
  }

  void pads_and_jumps() {
    const auto& pads = state_.pads;
    for (std::size_t i = 0; i < pads.size(); ++i) number(pads[own_.team == 0 ? i : pads.size() - 1 - i] / 10);
    flag(own_.holding_jump);
    number(own_.handbrake);
    for (const bool each : {own_.has_jumped, own_.jumping, own_.has_flipped, own_.flipping, own_.has_double_jumped,
                            !own_.on_ground && !own_.holding_jump && own_.has_flip()})
      flag(each);
    number(own_.air_seconds);
  }

  /// `as_car` is null for the ball or a goal.
  void entity(EntityKind kind, const Motion& motion, const Car* as_car) {
    for (std::size_t i = 0; i < entity_kinds; ++i) flag(i == kind);
    if (as_car != nullptr) {
      car(*as_car);
    } else {
      vector(motion.position, top_speed);
      skip(6);
      movement(motion);
      skip(5);
    }
    const Vector offset = motion.position - own_.position;
    number(offset.length() / top_speed);
    for (const Vector& seen : {offset.direction(), (motion.velocity - own_.velocity) * (1 / top_speed)}) {
      for (const Vector& axis : {own_.forward, own_.up.cross(own_.forward), own_.up}) number(seen.dot(axis));
    }
  }

  /// Calls `write(car)` for the others of one side in their order, and leaves `size` zeros for each empty place.
  template <typename Write>
  void others(bool allies, std::size_t places, std::size_t size, const Write& write) {
    const auto is_listed = [&](const Car& other) { return &other != &own_ && (other.team == own_.team) == allies; };
    const auto distance = [this](const Car& other) { return (other.position - own_.position).length(); };
    const auto count = [this](const auto& holds) {
      return static_cast<std::size_t>(std::count_if(state_.cars.begin(), state_.cars.end(), holds));
    };
    const bool crowded = count(is_listed) > places;
    std::size_t left = places;
    for (const Car& other : state_.cars) {
      const auto is_nearer = [&](const Car& third) { return is_listed(third) && distance(third) < distance(other); };
      if (left == 0 || !is_listed(other) || (crowded && count(is_nearer) >= places)) continue;
      write(other);
      --left;
    }
    skip(left * size);
  }

 private:
  const State& state_;
  const Car& own_;
  float* out_;
};

void write_default(const State& state, std::size_t car, std::size_t padding, float* out) {
  ObservationWriter writer(state, car, out);
  writer.vector(state.ball.position, top_speed);
  writer.movement(state.ball);
  writer.pads_and_jumps();
  writer.car(state.cars[car]);
  writer.others(true, padding - 1, car_numbers, [&writer](const Car& other) { writer.car(other); });
  writer.others(false, padding, car_numbers, [&writer](const Car& other) { writer.car(other); });
}

void write_entities(const State& state, std::size_t car, std::size_t padding, float* out) {
  const Car& own = state.cars[car];
  ObservationWriter writer(state, car, out);
  writer.entity(own_car, own, &own);
  writer.entity(the_ball, state.ball, nullptr);
  for (const int team : {own.team, 1 - own.team}) writer.entity(a_goal, {.position = target_of(team)}, nullptr);
  writer.others(true, padding - 1, entity_numbers, [&writer](const Car& other) { writer.entity(ally, other, &other); });
  writer.others(false, padding, entity_numbers,
                [&writer](const Car& other) { writer.entity(opponent, other, &other); });
  writer.pads_and_jumps();
}

}  // namespace

Named<Observation> built_in_observations(std::size_t padding) {
  const auto padded_to = [padding](auto* write) {
    return [padding, write](const State& state, std::size_t car, std::span<float> out) {
      write(state, car, padding, out.data());
    };
  };
  const std::size_t entities = 2 * padding + 3;
  return {{"default", {9 + own_numbers + 2 * padding * car_numbers, padded_to(write_default)}},
          {"entities",
           {entities * entity_numbers + own_numbers,
            padded_to(write_entities),
            {static_cast<int>(entities), entity_numbers}}}};
}

}  // namespace rollick::rocket_league
